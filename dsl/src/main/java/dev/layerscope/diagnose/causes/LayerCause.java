package dev.layerscope.diagnose.causes;

import java.util.List;
import java.util.Set;

/** A cause that shows a sign at the layers where it occurs. */
public abstract class LayerCause extends Cause {
  LayerCause(String id, Trait... traits) {
    super(id, traits);
  }

  /** The places that show the sign, in graph order. */
  abstract List<Suspect> suspects(DiagnosisContext context);

  /** The suspects outside {@code covered}, the values that an earlier cause has explained. */
  public List<Suspect> suspects(DiagnosisContext context, Set<String> covered) {
    return suspects(context).stream()
        .filter(suspect -> !covered.contains(suspect.value()))
        .toList();
  }

  /** What to do about the suspects, of which {@code top} is the one that the finding names. */
  public abstract Advice advice(DiagnosisContext context, Suspect top, List<Suspect> suspects);

  /** Suspects with the same group are one finding. */
  public String group(DiagnosisContext context, Suspect suspect) {
    return "";
  }
}
