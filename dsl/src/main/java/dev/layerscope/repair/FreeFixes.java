package dev.layerscope.repair;

import static dev.layerscope.options.Precision.BLOCK_SIZE;

import dev.layerscope.api.Observer;
import dev.layerscope.api.Recipe;
import dev.layerscope.finding.FindingData;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.OpKind;
import dev.layerscope.graph.ResidualStream;
import dev.layerscope.options.Precision;
import dev.layerscope.options.RecipeOption;
import dev.layerscope.options.RecipeValues;
import dev.layerscope.text.Numbers;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** The changes that cost nothing on the device, as far as they apply to a model and a recipe. */
final class FreeFixes {
  static final Change MIN_MAX =
      new Change("Min-max ranges", Change.Kind.GUARD, one -> one.observer(Observer.MIN_MAX));
  static final Change TUNED_RANGES =
      new Change("Ranges chosen by their error", Change.Kind.GUARD, FreeFixes::withTunedRanges);

  private static final double HEADROOM = 1.5;

  private final Baseline baseline;
  private final Network network;
  private final Recipe recipe;
  private final List<Change> found = new ArrayList<>();

  private FreeFixes(Baseline baseline, Recipe recipe) {
    this.baseline = baseline;
    this.recipe = recipe;
    network = baseline.network();
  }

  /** Those that {@code recipe} lacks. The ones that most often gain nothing come first. */
  static List<Change> of(Baseline baseline, Recipe recipe) {
    var fixes = new FreeFixes(baseline, recipe);
    if (recipe.isQuantized() && baseline.isDecoder()) {
      fixes.findForADecoder();
    } else if (recipe.isQuantized()) {
      fixes.findAll();
    }
    return List.copyOf(fixes.found);
  }

  private void findAll() {
    boolean tunes = recipe.options().training().isEmpty();
    boolean hasCodes = !Precision.of(recipe.precision()).isHalf();
    boolean weighted = has(node -> node.is(OpKind.CONVOLUTION, OpKind.LINEAR) || isProduct(node));
    boolean hasProducts = has(node -> isProduct(node) && isAddmm(node));
    if (tunes && weighted) {
      add("Channels equalized between layers", Recipe::equalize);
      add("Biases corrected", Recipe::correctBiases);
    }
    if (has(node -> node.inputs().stream().noneMatch(network.graph()::computes))) {
      add("Constants computed ahead, in float", Recipe::foldConstants);
    }
    if (tunes && weighted) {
      add("Weights tuned", Recipe::tuneWeights);
    }
    if (hasProducts) {
      add("Products with constant matrices as linears", one -> one.rewriteOps("addmm"));
    }
    if (hasProducts || has(Node::isLinear)) {
      add("Per-channel weights in linears", Recipe::perChannelLinear);
    }
    if (recipe.options().perChannelConv().isPresent()) {
      add("Per-channel weights in convolutions", one -> one.perChannelConv(true));
    }
    if (hasCodes) {
      addEmbeddings();
      addGuards(tunes);
    }
  }

  /** Its calibration has hundreds of calls, through which tuneRanges() would take gradients. */
  private void findForADecoder() {
    Precision precision = Precision.of(recipe.precision());
    add("Channels equalized between layers", Recipe::equalize);
    add("Weights tuned", Recipe::tuneWeights);
    if (ResidualStream.isRotatable(network.graph())) {
      add("The residual stream rotated", Recipe::rotate);
    }
    if (precision == Precision.A16W4) {
      add("A scale for each " + BLOCK_SIZE + " weights", one -> one.blocks(BLOCK_SIZE));
    }
    boolean hasProducts = has(node -> isProduct(node) && isAddmm(node));
    add(
        "Per-channel weights in linears",
        one -> (hasProducts ? one.rewriteOps("addmm") : one).perChannelLinear());
    if (!precision.isHalf()) {
      addMaskLimit();
      boolean hasRoom =
          precision.activationBits() > Byte.SIZE && recipe.options().headroom().isEmpty();
      add(
          hasRoom
              ? new Change(
                  "Min-max ranges with headroom",
                  Change.Kind.GUARD,
                  one -> one.observer(Observer.MIN_MAX).headroom(HEADROOM))
              : MIN_MAX);
    }
  }

  private void addMaskLimit() {
    if (recipe.options().maskLimit().isEmpty() && baseline.maskLimit().isPresent()) {
      double limit = baseline.maskLimit().getAsDouble();
      add("Masks cut to -" + Numbers.brief(limit), one -> one.limitMasks(limit));
    }
  }

  private void addGuards(boolean tunes) {
    addMaskLimit();
    add(tunes ? TUNED_RANGES : MIN_MAX);
    boolean isFault =
        baseline.findings().stream()
            .filter(FindingData::certain)
            .flatMap(finding -> finding.remedies().stream().limit(1))
            .anyMatch(remedy -> remedy.recipe().options().fitBiases());
    Change.Kind kind = isFault ? Change.Kind.NEEDED : Change.Kind.GUARD;
    add(new Change("Biases fitted into 32 bits", kind, Recipe::fitBiases));
  }

  /** Otherwise a table has the bits of the activations, and one scale. */
  private void addEmbeddings() {
    List<Node> tables = nodes(node -> node.is(OpKind.EMBEDDING) && readsConstant(node, 0));
    Precision precision = Precision.of(recipe.precision());
    String description = "8-bit embeddings with a scale for each row";
    if (!tables.isEmpty() && precision.weightBits() == 8) {
      add(description, Recipe::perChannelEmbedding);
    } else if (!tables.isEmpty()
        && precision.weightBits() < 8
        && precision.activationBits()
            > Precision.of(baseline.recipe().precision()).activationBits()) {
      Recipe part = Recipe.A16W8.perChannelEmbedding();
      add(description, one -> new PartNames(network.graph(), tables).addTo(one, part));
    }
  }

  /** It takes the place of the observer and of the headroom. */
  private static Recipe withTunedRanges(Recipe recipe) {
    return RecipeValues.of(recipe.options())
        .only(option -> option != RecipeOption.OBSERVER && option != RecipeOption.HEADROOM)
        .as(Recipe.class)
        .tuneRanges();
  }

  /**
   * A recipe without the options that only change numbers, and so cannot keep it from compiling.
   */
  static Recipe withoutValues(Recipe recipe) {
    var others = EnumSet.of(RecipeOption.OBSERVER, RecipeOption.HEADROOM, RecipeOption.LIMIT_MASKS);
    return RecipeValues.of(recipe.options())
        .only(option -> !RecipeOption.TUNING.contains(option) && !others.contains(option))
        .as(Recipe.class);
  }

  /** Whether a product of matrices is a linear under a recipe. */
  static boolean becomesLinear(Recipe recipe, Node node) {
    return isAddmm(node)
        && RecipeValues.of(recipe.options()).has(RecipeOption.REWRITE_OPS, "addmm");
  }

  private static boolean isAddmm(Node node) {
    return node.origin().atenOp().equals("addmm");
  }

  private boolean isProduct(Node node) {
    return node.is(OpKind.MATRIX_PRODUCT) && readsConstant(node, 1);
  }

  private boolean readsConstant(Node node, int slot) {
    return network.constants().containsKey(node.inputs().get(slot));
  }

  private boolean has(Predicate<Node> wanted) {
    return !nodes(wanted).isEmpty();
  }

  private List<Node> nodes(Predicate<Node> wanted) {
    return network.graph().nodes().stream()
        .filter(node -> node.kind() == Node.Kind.OPERATOR && wanted.test(node))
        .toList();
  }

  private void add(String description, UnaryOperator<Recipe> edit) {
    add(new Change(description, Change.Kind.FREE, edit));
  }

  private void add(Change change) {
    if (!change.edit().apply(recipe).equals(recipe)) {
      found.add(change);
    }
  }
}
