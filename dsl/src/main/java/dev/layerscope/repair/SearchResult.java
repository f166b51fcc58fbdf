package dev.layerscope.repair;

import dev.layerscope.api.Recipe;
import java.util.List;

/**
 * What a search found.
 *
 * @param recipe the best recipe
 * @param steps the fixes that lead to it, in order
 * @param curve what more promotions or fewer would give; empty if none was needed
 * @param notes what was tried and did not compile, and why the goal is out of reach
 */
public record SearchResult(
    Recipe recipe, List<AppliedFix> steps, List<CurvePoint> curve, List<String> notes) {}
