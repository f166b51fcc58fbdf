package dev.layerscope.diagnose;

import dev.layerscope.api.Recipe;
import dev.layerscope.compare.Variant;
import java.util.Optional;

/** Predicts the roundings of another recipe on the graph that was lowered. */
public interface Forecaster {
  Forecaster NONE = _ -> Optional.empty();

  /** The recipe with what it needs in order to work, and its roundings. */
  record Prediction(Recipe recipe, Variant variant) {}

  /** Empty if only a lowering can tell. A limit on masks is left to the caller. */
  Optional<Prediction> predict(Recipe recipe);
}
