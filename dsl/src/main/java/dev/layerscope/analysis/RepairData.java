package dev.layerscope.analysis;

import dev.layerscope.report.RepairDocument;

/** What a repair adds to the report that it starts from. {@code seconds} is its whole time. */
public record RepairData(ReportData after, RepairDocument document, double seconds) {}
