package dev.layerscope.diagnose.causes;

import dev.layerscope.api.Blame;
import dev.layerscope.finding.FindingData;
import java.util.List;
import java.util.stream.Stream;

/** The list of causes, and what their traits mean for a finding. */
public final class Causes {
  /** Specific causes come first, because a value that one explains is not offered to later ones. */
  public static final List<Cause> ALL =
      List.of(
          new DoesNotLower(),
          new UnsupportedOp(),
          new RandomModel(),
          DecodingFault.CACHE_POSITION,
          DecodingFault.MASK_LENGTH,
          DecodingFault.STUCK_POSITION,
          DecodingFault.CACHE_SCALE,
          new BoundaryType(),
          new BiasOverflow(),
          new BiasWrap(),
          new SharedBias(),
          new Fp16Overflow(),
          new StaleState(),
          new StateEncoding(),
          new MultiplierUnderflow(),
          new LayoutMismatch(),
          new LostBias(),
          new EncodingMismatch(),
          new BackendOp(),
          new MaskConstant(),
          new ConcatRange(),
          new ConstantMismatch(),
          new DecoderRounding.Embeddings(),
          new DecoderRounding.Head(),
          new WeightGranularity(),
          new Clipping(),
          new MassiveValues(),
          new DecoderRounding.Cache(),
          new ChannelImbalance(),
          new ActivationOutliers(),
          PlainRounding.WEIGHTS,
          PlainRounding.ACTIVATIONS);

  private Causes() {}

  /** An id that is not listed, as one from a later version's bundle may be, has no trait. */
  public static boolean has(String id, Cause.Trait trait) {
    return withId(id).anyMatch(cause -> cause.has(trait));
  }

  /** Whether one operator, run alone, can show a finding. */
  public static boolean isReproducible(String id, Blame blame) {
    return blame == Blame.BACKEND && !has(id, Cause.Trait.SPANS_STEPS);
  }

  /** Whether only a new lowering, and no what-if, can show that a finding's remedy helps. */
  public static boolean needsLowering(FindingData finding) {
    return finding.certain() || has(finding.cause(), Cause.Trait.NEEDS_LOWERING);
  }

  private static Stream<Cause> withId(String id) {
    return ALL.stream().filter(cause -> cause.id().equals(id));
  }
}
