package dev.layerscope.diagnose.causes;

import dev.layerscope.api.Blame;
import dev.layerscope.finding.Remedy;
import java.util.List;

/**
 * Whose fault something is, and what to do.
 *
 * @param blame whose fault it is
 * @param text what to do, in words
 * @param remedies recipes to try, best first
 */
record Advice(Blame blame, String text, List<Remedy> remedies) {}
