package dev.layerscope.report;

import dev.layerscope.text.Numbers;

/**
 * What the float model and the device write after one prompt, each taking its own likeliest token.
 *
 * @param shared the text that both write before they part
 * @param sharedTokens how many tokens that is
 * @param floatRest what the float model writes from there on
 */
public record GeneratedText(
    String title,
    String prompt,
    String shared,
    int sharedTokens,
    String floatRest,
    String deviceRest,
    boolean part) {
  public String verdict() {
    return part
        ? "They part after %s.".formatted(Numbers.count(sharedTokens, "token"))
        : "Both write the same %s.".formatted(Numbers.count(sharedTokens, "token"));
  }
}
