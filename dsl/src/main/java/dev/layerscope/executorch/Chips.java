package dev.layerscope.executorch;

import dev.layerscope.api.Soc;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** What ExecuTorch knows about each chip. */
public final class Chips {
  /** The one version of LPAI that a chip has. */
  public static final int LPAI_VERSION = 6;

  private record Facts(int number, int htpVersion, String firstRelease) {
    Facts(int number, int htpVersion) {
      this(number, htpVersion, "0.0");
    }
  }

  private Chips() {}

  private static Facts of(Soc soc) {
    return switch (soc) {
      case SM8350 -> new Facts(30, 68);
      case SA8295 -> new Facts(39, 68);
      case QCM6490 -> new Facts(93, 68);
      case SM8450 -> new Facts(36, 69);
      case SM8475 -> new Facts(42, 69);
      case SXR2230P -> new Facts(53, 69);
      case SM8550 -> new Facts(43, 73);
      case SXR1230P -> new Facts(45, 73);
      case SSG2115P -> new Facts(46, 73);
      case SA8255 -> new Facts(52, 73);
      case SSG2125P -> new Facts(58, 73);
      case SC8380XP -> new Facts(60, 73);
      case QCS9100 -> new Facts(77, 73);
      case SM8650 -> new Facts(57, 75);
      case SM8750 -> new Facts(69, 79);
      case SXR2330P -> new Facts(75, 79);
      case SA8797 -> new Facts(72, 81);
      case SM8850 -> new Facts(87, 81);
      case SAR2230P -> new Facts(95, 81);
      case SW6100 -> new Facts(96, 81);
      case SM8845 -> new Facts(97, 81);
      case SA8540 -> new Facts(62, 68, "1.6.0");
      case SM8635 -> new Facts(68, 73, "1.6.0");
      case SM7675 -> new Facts(70, 73, "1.6.0");
      case SC8480XP -> new Facts(88, 81, "1.6.0");
    };
  }

  public static int htpVersion(Soc soc) {
    return of(soc).htpVersion();
  }

  /** The release of ExecuTorch that added the chip, where that is later than the default one. */
  public static String firstRelease(Soc soc) {
    return of(soc).firstRelease();
  }

  static Optional<Soc> withNumber(int number) {
    return Stream.of(Soc.values()).filter(soc -> of(soc).number() == number).findAny();
  }

  /** The chip that a device means by a name such as {@code SM8750P} or {@code sm8650-ab}. */
  public static Optional<Soc> named(String name) {
    return Stream.of(Soc.values())
        .filter(soc -> name.toUpperCase(Locale.ROOT).startsWith(soc.name()))
        .findAny();
  }
}
