package dev.layerscope.diagnose;

import java.util.List;
import java.util.Set;

/** One way in which accuracy is lost. docs/causes.md describes each. */
interface Cause {
  /** The name in reports and in JSON. */
  String id();

  /** The places that show this cause's sign, in graph order. */
  List<Site> sites(Case study);

  /**
   * As {@link #sites(Case)}, without those at {@code covered}. A cause whose signs are costly need
   * not look there.
   */
  default List<Site> sites(Case study, Set<String> covered) {
    return sites(study).stream().filter(site -> !covered.contains(site.value())).toList();
  }

  /** What to do about the sites, of which {@code top} is the one that the finding names. */
  Fix fix(Case study, Site top, List<Site> sites);

  /**
   * Whether the sign spreads: a range that is too wide or too narrow at one layer is so at those
   * after it. The finding then names where the loss begins, and not where it is largest.
   */
  default boolean spreads() {
    return false;
  }

  /** Sites with the same group are one finding. */
  default String group(Case study, Site site) {
    return "";
  }
}
