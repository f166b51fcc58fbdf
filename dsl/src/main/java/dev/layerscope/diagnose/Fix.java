package dev.layerscope.diagnose;

import dev.layerscope.api.Blame;
import java.util.List;

/**
 * Whose fault something is, and what to do.
 *
 * @param blame whose fault it is
 * @param advice what to do, in words
 * @param remedies recipes to try, best first
 */
record Fix(Blame blame, String advice, List<Remedy> remedies) {}
