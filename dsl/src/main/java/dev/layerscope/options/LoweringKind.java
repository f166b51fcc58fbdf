package dev.layerscope.options;

import com.google.common.base.CaseFormat;

/** The options of a lowering. docs/harness.md describes each. */
public enum LoweringKind {
  SPLIT,
  LINEAR_AS_CONV,
  INTEGER_IO,
  PASS,
  WITHOUT_PASS,
  ONLINE_PREPARE,
  SHARED_BUFFERS,
  SHARED_WEIGHTS,
  PERFORMANCE,
  OP_PACKAGE;

  /** The kind with this {@link #method}. */
  public static LoweringKind of(String method) {
    return valueOf(CaseFormat.LOWER_CAMEL.to(CaseFormat.UPPER_UNDERSCORE, method));
  }

  /** The method of {@code Lowering} that makes such an option. Saved programs store this name. */
  public String method() {
    return CaseFormat.UPPER_UNDERSCORE.to(CaseFormat.LOWER_CAMEL, name());
  }
}
