package dev.layerscope;

import dev.layerscope.io.Io;
import dev.layerscope.pipeline.LanguageOptions;
import dev.layerscope.pipeline.ModelSource;
import dev.layerscope.session.Session;
import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;

/**
 * A causal model of the transformers library, and a text. It becomes the methods {@code prefill}
 * and {@code decode}, with a cache that the host feeds back. Each method here gives a new value.
 */
public final class LanguageModel {
  private final Supplier<Session> session;
  private final String name;
  private final LanguageOptions options;
  private final Model model;

  LanguageModel(Supplier<Session> session, String name, LanguageOptions options) {
    this.session = session;
    this.name = name;
    this.options = options;
    model = new Model(session, ModelSource.languageModel(name, options));
  }

  /** Keeps only the first blocks. That is quick, but such a model writes no sensible text. */
  public LanguageModel layers(int count) {
    return with(
        new LanguageOptions(
            OptionalInt.of(count),
            options.context(),
            options.decodeSteps(),
            options.tokens(),
            options.text()));
  }

  /** The tokens that the cache holds, and that one sample has. The default is 128. */
  public LanguageModel context(int tokens) {
    return with(
        new LanguageOptions(
            options.layers(), tokens, options.decodeSteps(), options.tokens(), options.text()));
  }

  /** How many of a sample's tokens go through decode. The default is a quarter, and at most 8. */
  public LanguageModel decodeSteps(int count) {
    return with(
        new LanguageOptions(
            options.layers(),
            options.context(),
            OptionalInt.of(count),
            options.tokens(),
            options.text()));
  }

  /** Evaluates on this many tokens, in whole samples, if the text has them. The default is 512. */
  public LanguageModel tokens(int count) {
    return with(
        new LanguageOptions(
            options.layers(), options.context(), options.decodeSteps(), count, options.text()));
  }

  /** A text file in place of the bundled text. Its start calibrates, and what follows evaluates. */
  public LanguageModel text(String file) {
    Optional<Path> text = Optional.of(Io.existingFile(file, "text"));
    return with(
        new LanguageOptions(
            options.layers(), options.context(), options.decodeSteps(), options.tokens(), text));
  }

  private LanguageModel with(LanguageOptions others) {
    return new LanguageModel(session, name, others);
  }

  /** The two methods, as {@code torch.export} captures them. */
  public Exported export() {
    return model.export();
  }

  /** As a plain model, for {@link Model#uncached} and {@link Model#withSdk}. */
  public Model model() {
    return model;
  }

  @Override
  public String toString() {
    return model.toString();
  }
}
