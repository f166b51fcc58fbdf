package dev.layerscope.diagnose.causes;

import dev.layerscope.api.Blame;
import dev.layerscope.finding.Remedy;
import java.util.List;

/** Whose fault something is, what to do in words, and the recipes to try, best first. */
record Advice(Blame blame, String text, List<Remedy> remedies) {}
