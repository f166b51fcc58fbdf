package dev.layerscope.report;

import com.google.common.collect.Lists;
import dev.layerscope.api.Side;
import dev.layerscope.compare.TokenMetric;
import dev.layerscope.compare.Tokens;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.List;

/** What a language model's tokens show, in sentences. */
record TokenSummary(Document document, Tokens tokens) {
  List<String> figures() {
    return Double.isNaN(tokens.perplexity(Tokens.Position::reference))
        ? List.of(agreement())
        : List.of(agreement(), perplexity());
  }

  List<String> lines() {
    var lines = new ArrayList<>(figures());
    tokens.firstDifference().map(this::difference).ifPresent(lines::add);
    tokens.excerpt().map(this::excerpt).ifPresent(lines::add);
    return lines;
  }

  private String agreement() {
    long same = tokens.positions().stream().filter(Tokens.Position::agrees).count();
    return "%s of %s agree with %s (%s), and the KL divergence is %s."
        .formatted(
            same,
            Numbers.count(tokens.positions().size(), "token"),
            reference(),
            TokenMetric.AGREEMENT.format(tokens.agreement(Tokens.Position::overall)),
            Numbers.brief(tokens.kl(Tokens.Position::overall)));
  }

  private String reference() {
    return document.results().reference() == Side.FLOAT ? "float" : "W";
  }

  private String perplexity() {
    double exact = tokens.perplexity(Tokens.Position::reference);
    double overall = tokens.perplexity(Tokens.Position::overall);
    String quantized = Numbers.brief(tokens.perplexity(Tokens.Position::quantized)) + " quantized";
    double ratio = overall / exact;
    String change =
        ratio < 2
            ? (ratio < 1 ? "" : "+") + Numbers.fixed(100 * (ratio - 1), 1) + "%"
            : Numbers.brief(ratio) + " times as high";
    return "The perplexity is %s in %s%s (%s)."
        .formatted(
            Numbers.brief(exact),
            reference(),
            tokens.hasDevice()
                ? ", %s and %s on the device".formatted(quantized, Numbers.brief(overall))
                : " and " + quantized,
            change);
  }

  private String difference(Tokens.Position first) {
    return "The first that differs is at position %s of sample %s, in step %s (%s): %s in place of %s, which led by %s in the logits."
        .formatted(
            first.position(),
            first.sample(),
            first.step(),
            first.method(),
            tokens.show(first.overall().token()),
            tokens.show(first.reference().token()),
            Numbers.fixed(first.margin(), 2));
  }

  private String excerpt(Tokens.Excerpt some) {
    long steps = tokens.positions().stream().map(Tokens.Position::step).distinct().count();
    String listed = Numbers.some(Lists.transform(some.steps(), String::valueOf));
    return "The text is long, so layers were compared only in its worst sample, number %s%s."
        .formatted(some.sample(), some.steps().size() < steps ? ", at the steps " + listed : "");
  }
}
