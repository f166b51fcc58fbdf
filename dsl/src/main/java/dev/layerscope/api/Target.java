package dev.layerscope.api;

import dev.layerscope.options.Expressions;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The engine and chip to compile for. */
public final class Target {
  private final Backend backend;
  private final Soc soc;
  private final boolean rehearsal;

  private final LpaiOptions lpai;
  private final List<Lowering> options;

  private Target(
      Backend backend, Soc soc, boolean rehearsal, LpaiOptions lpai, List<Lowering> options) {
    this.options = List.copyOf(options);
    this.lpai = lpai;
    this.backend = backend;
    this.soc = soc;
    this.rehearsal = rehearsal;
  }

  /** The given engine of {@code soc}, which must have one. */
  public static Target of(Backend backend, Soc soc) {
    if (backend == Backend.LPAI && !soc.hasLpai()) {
      throw new LayerscopeException(
          "%s has no LPAI that ExecuTorch supports. Choose one of %s, or use htp(%s)."
              .formatted(soc, Stream.of(Soc.values()).filter(Soc::hasLpai).toList(), soc));
    }
    return new Target(backend, soc, false, LpaiOptions.DEFAULT, List.of());
  }

  /**
   * This target with more options for its lowering. A later {@code split} or {@code performance}
   * replaces an earlier one.
   */
  public Target with(Lowering... more) {
    var all = new ArrayList<>(options);
    for (Lowering option : more) {
      if (!option.suits(backend)) {
        throw new LayerscopeException(
            "%s has no %s. Leave it out, or lower for htp(%s).".formatted(backend, option, soc));
      }
      all.removeIf(option::replaces);
      all.add(option);
    }
    return new Target(backend, soc, rehearsal, lpai, all);
  }

  /** The options of its lowering. */
  public List<Lowering> options() {
    return options;
  }

  /** LPAI's quantizer, passes and CPU boundary with HTP's arithmetic. It needs no LPAI SDK. */
  public Target rehearsal() {
    if (backend != Backend.LPAI) {
      throw new LayerscopeException("Only LPAI has a rehearsal. " + this + " runs as it is.");
    }
    return new Target(backend, soc, true, lpai, options);
  }

  /** How many inferences LPAI must finish in a second; 1 by default. */
  public Target fps(int fps) {
    return with(
        "fps",
        new LpaiOptions(fps, lpai.ftrtRatio(), lpai.realTime(), lpai.hardAffinity(), lpai.cores()));
  }

  /** LPAI's clock, in tenths of its base clock; 10 by default. */
  public Target ftrtRatio(int tenths) {
    return with(
        "ftrtRatio",
        new LpaiOptions(lpai.fps(), tenths, lpai.realTime(), lpai.hardAffinity(), lpai.cores()));
  }

  /** Lets LPAI do its best with a program that cannot keep the budget, and not refuse it. */
  public Target nonRealTime() {
    return with(
        "nonRealTime",
        new LpaiOptions(lpai.fps(), lpai.ftrtRatio(), false, lpai.hardAffinity(), lpai.cores()));
  }

  /** Keeps LPAI to the chosen {@link #cores}, which it otherwise only prefers. */
  public Target hardAffinity() {
    return with(
        "hardAffinity",
        new LpaiOptions(lpai.fps(), lpai.ftrtRatio(), lpai.realTime(), true, lpai.cores()));
  }

  /** LPAI's cores, counted from 0. None stands for any. */
  public Target cores(int... cores) {
    int mask = 0;
    for (int core : cores) {
      if (core < 0 || core >= Integer.SIZE - 1) {
        throw new LayerscopeException("LPAI has no core " + core + ". Count the cores from 0.");
      }
      mask |= 1 << core;
    }
    return with(
        "cores",
        new LpaiOptions(lpai.fps(), lpai.ftrtRatio(), lpai.realTime(), lpai.hardAffinity(), mask));
  }

  private Target with(String option, LpaiOptions changed) {
    if (backend != Backend.LPAI) {
      throw new LayerscopeException(
          "Only LPAI has the option " + option + ", and not " + this + ". Leave it out.");
    }
    return new Target(backend, soc, rehearsal, changed, options);
  }

  /** What only LPAI's own compiler reads. A rehearsal carries it along. */
  public LpaiOptions lpaiOptions() {
    return lpai;
  }

  public Backend backend() {
    return backend;
  }

  public Soc soc() {
    return soc;
  }

  public boolean isRehearsal() {
    return rehearsal;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Target that
        && backend == that.backend
        && soc == that.soc
        && rehearsal == that.rehearsal
        && lpai.equals(that.lpai)
        && options.equals(that.options);
  }

  @Override
  public int hashCode() {
    return Objects.hash(backend, soc, rehearsal, lpai, options);
  }

  @Override
  public String toString() {
    String engine = backend.name().toLowerCase(Locale.ROOT);
    return "%s(%s)%s".formatted(engine, soc, lpai.calls())
        + (rehearsal ? ".rehearsal()" : "")
        + (options.isEmpty() ? "" : Expressions.call(".with", options.toArray()));
  }
}
