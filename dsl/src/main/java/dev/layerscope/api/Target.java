package dev.layerscope.api;

import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The engine and chip to compile for. */
public final class Target {
  private final Backend backend;
  private final Soc soc;
  private final boolean rehearsal;

  private Target(Backend backend, Soc soc, boolean rehearsal) {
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
    return new Target(backend, soc, false);
  }

  /** LPAI's quantizer, passes and CPU boundary with HTP's arithmetic. It needs no LPAI SDK. */
  public Target rehearsal() {
    if (backend != Backend.LPAI) {
      throw new LayerscopeException("Only LPAI has a rehearsal. " + this + " runs as it is.");
    }
    return new Target(backend, soc, true);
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
        && rehearsal == that.rehearsal;
  }

  @Override
  public int hashCode() {
    return Objects.hash(backend, soc, rehearsal);
  }

  @Override
  public String toString() {
    return "%s(%s)%s"
        .formatted(backend.name().toLowerCase(Locale.ROOT), soc, rehearsal ? ".rehearsal()" : "");
  }
}
