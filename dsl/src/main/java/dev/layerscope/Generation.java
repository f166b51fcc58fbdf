package dev.layerscope;

import dev.layerscope.report.GeneratedText;
import dev.layerscope.view.Text;
import dev.layerscope.view.html.Html;
import java.util.OptionalInt;

/** What a language model writes after a prompt, in float and on the device. */
public final class Generation {
  private final GeneratedText text;

  Generation(GeneratedText text) {
    this.text = text;
  }

  /** What the float model writes, without the prompt. */
  public String floatText() {
    return text.shared() + text.floatRest();
  }

  /** What the device writes, without the prompt. */
  public String deviceText() {
    return text.shared() + text.deviceRest();
  }

  /** How many tokens both write alike before they part, if they do. */
  public OptionalInt partsAt() {
    return text.part() ? OptionalInt.of(text.sharedTokens()) : OptionalInt.empty();
  }

  /** Both texts side by side, as a fragment of HTML. */
  public String overviewHtml() {
    return Html.generation(text);
  }

  @Override
  public String toString() {
    return Text.generation(text);
  }
}
