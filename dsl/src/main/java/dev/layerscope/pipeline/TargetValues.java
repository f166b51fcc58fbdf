package dev.layerscope.pipeline;

import dev.layerscope.api.Backend;
import dev.layerscope.api.Lowering;
import dev.layerscope.api.LpaiOptions;
import dev.layerscope.api.Soc;
import dev.layerscope.api.Target;
import java.util.BitSet;
import java.util.List;

/** A target as plain data. */
public record TargetValues(
    Backend backend, Soc soc, boolean rehearsal, LpaiOptions lpai, List<Lowering> options) {
  public static TargetValues of(Target target) {
    return new TargetValues(
        target.backend(),
        target.soc(),
        target.isRehearsal(),
        target.lpaiOptions(),
        target.options());
  }

  public Target target() {
    Target plain = Target.of(backend, soc).with(options.toArray(Lowering[]::new));
    if (backend != Backend.LPAI) {
      return plain;
    }
    Target tuned =
        (rehearsal ? plain.rehearsal() : plain)
            .fps(lpai.fps())
            .ftrtRatio(lpai.ftrtRatio())
            .cores(BitSet.valueOf(new long[] {lpai.cores()}).stream().toArray());
    Target timed = lpai.realTime() ? tuned : tuned.nonRealTime();
    return lpai.hardAffinity() ? timed.hardAffinity() : timed;
  }
}
