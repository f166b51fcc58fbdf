package dev.layerscope.api;

/** The Snapdragon chips that ExecuTorch compiles for. The last four need ExecuTorch 1.6. */
public enum Soc {
  SM8350,
  SM8450,
  SM8475,
  SM8550,
  SM8650,
  SM8750,
  SM8845,
  SM8850,
  SA8255,
  SA8295,
  SA8797,
  SAR2230P,
  SC8380XP,
  SSG2115P,
  SSG2125P,
  SW6100,
  SXR1230P,
  SXR2230P,
  SXR2330P,
  QCM6490,
  QCS9100,
  SM7675,
  SM8635,
  SA8540,
  SC8480XP;

  /** Whether the chip has the low-power engine. */
  public boolean hasLpai() {
    return this == SM8850 || this == SAR2230P;
  }
}
