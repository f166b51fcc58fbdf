package dev.layerscope.graph;

/** The limits of fp16. */
public final class Half {
  public static final double LARGEST = 65504;
  public static final double SMALLEST_NORMAL = 0x1p-14;
  public static final double SMALLEST = 0x1p-24;

  /** A mask or a padding this large stands for infinity, and may saturate. */
  public static final double MEANT_AS_INFINITE = 1e30;

  private Half() {}
}
