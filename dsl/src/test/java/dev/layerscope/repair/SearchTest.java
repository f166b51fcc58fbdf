package dev.layerscope.repair;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.layerscope.SavedRun;
import dev.layerscope.api.Blame;
import dev.layerscope.api.Deviations;
import dev.layerscope.api.Goal;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.api.Output;
import dev.layerscope.api.Recipe;
import dev.layerscope.api.RepairLimits;
import dev.layerscope.api.Results;
import dev.layerscope.finding.FindingData;
import dev.layerscope.finding.Remedy;
import dev.layerscope.graph.Network;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Parts;
import dev.layerscope.pipeline.BuildSpec;
import dev.layerscope.pipeline.Obstacle;
import dev.layerscope.pipeline.TrialRequest.Ranking;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The search's choices, where each recipe has a given outcome. The model has five convolutions. */
class SearchTest {
  private static final SavedRun RUN = SavedRun.ACTIVATION_OUTLIERS;
  private static final Results RESULTS = RUN.compare().results();
  private static final Network NETWORK = RUN.withWhatIfs((whatIfs, _) -> whatIfs.network());
  private static final BuildSpec SPEC = RUN.withWhatIfs((_, spec) -> spec);

  private static final class Given implements Trials {
    Recipe start = Recipe.A8W8;
    ToDoubleFunction<Recipe> host;
    ToDoubleFunction<Recipe> device;
    Function<Recipe, List<Remedy>> remedies = _ -> List.of();
    Consumer<Recipe> compiler = _ -> {};
    Consumer<Recipe> shippingCompiler = _ -> {};
    Function<Recipe, OptionalDouble> task = _ -> OptionalDouble.empty();
    boolean ranks = true;
    List<NoiseSource> sources = List.of();
    int steps = Integer.MAX_VALUE;
    final List<String> announced = new ArrayList<>();

    Given(ToDoubleFunction<Recipe> host) {
      this.host = host;
      device = recipe -> this.host.applyAsDouble(recipe);
    }

    SearchResult search() {
      return search(RepairLimits.NONE);
    }

    SearchResult search(RepairLimits limits) {
      var spec = new BuildSpec(start, SPEC.target(), SPEC.calibration());
      var baseline =
          new Baseline(
              spec,
              NETWORK,
              results(device.applyAsDouble(start)),
              findings(start),
              OptionalDouble.empty());
      return new Search(baseline, Search.DEFAULT_GOAL, limits, this).run();
    }

    private List<FindingData> findings(Recipe recipe) {
      List<Remedy> own = remedies.apply(recipe);
      var finding =
          new FindingData(
              "backend-op",
              Blame.BACKEND,
              RESULTS.layers().getLast().info(),
              List.of(),
              OptionalDouble.empty(),
              "",
              "",
              own,
              true);
      return own.isEmpty() ? List.of() : List.of(finding);
    }

    void failsToCompileWith(String text) {
      compiler =
          recipe -> {
            if (has(recipe, text)) {
              throw new LayerscopeException("Cannot lower");
            }
          };
    }

    @Override
    public Trial trial(Recipe recipe, Ranking ranking) {
      if (!ranks && ranking != Ranking.NONE) {
        throw new LayerscopeException("No gradient");
      }
      double sqnr = recipe.isQuantized() ? host.applyAsDouble(recipe) : Double.POSITIVE_INFINITY;
      return new Trial(
          List.of(sqnr), task.apply(recipe), OptionalDouble.of(Math.pow(10, -sqnr / 10)), sources);
    }

    @Override
    public Probe probe(Recipe recipe) {
      compiler.accept(recipe);
      return new Probe(results(device.applyAsDouble(recipe)), 1, () -> findings(recipe), List::of);
    }

    @Override
    public long shippedBytes(Recipe recipe) {
      shippingCompiler.accept(recipe);
      return 1000;
    }

    @Override
    public boolean hasTime() {
      return steps-- > 0;
    }

    @Override
    public void announce(String activity) {
      announced.add(activity);
    }
  }

  private static Results results(double sqnr) {
    var worst = Optional.of(new Deviations.WorstSample(0, sqnr));
    var output =
        new Output(
            "y",
            new Deviations(Optional.empty(), Optional.empty(), Optional.empty(), worst),
            List.of());
    return new Results(
        RESULTS.ranOn(),
        RESULTS.reference(),
        1,
        List.of(output),
        RESULTS.layers(),
        RESULTS.checks(),
        Optional.empty());
  }

  private static boolean has(Recipe recipe, String text) {
    return recipe.toString().contains(text);
  }

  private static Node.Origin origin(String module) {
    return NETWORK.graph().nodes().stream()
        .filter(node -> node.origin().module().equals(module) && node.op().startsWith("conv"))
        .findFirst()
        .orElseThrow()
        .origin();
  }

  private static Trials.NoiseSource source(double noise, String... modules) {
    List<String> nodes = Stream.of(modules).map(one -> origin(one).atenNode()).toList();
    return new Trials.NoiseSource(noise, false, nodes);
  }

  private static boolean isWide(Recipe recipe, String module) {
    return Parts.bits(recipe, origin(module)).precision().startsWith("16a");
  }

  @Test
  void freeFixesComeBeforeBitsAndOnlyThoseThatGainStay() {
    SearchResult found =
        new Given(one -> has(one, "tuneWeights") || has(one, "A16") ? 35 : 20).search();

    assertThat(found.recipe()).isEqualTo(Recipe.A8W8.tuneWeights());
    assertThat(found.steps()).containsExactly(new AppliedFix("Weights tuned", 20, 35, false));
    assertThat(found.curve()).isEmpty();
  }

  @Test
  void fixesThatHideEachOtherAreFoundTogether() {
    SearchResult found =
        new Given(
                one -> has(one, "A16W8") && has(one, "equalize") && has(one, "tuneRanges") ? 40 : 5)
            .search();

    assertThat(found.recipe()).isEqualTo(Recipe.A16W8.equalize().tuneRanges());
  }

  @Test
  void fourBitWeightsGoToEightBeforeSixteen() {
    var given = new Given(one -> has(one, "W4") ? 12 : 40);
    given.start = Recipe.A16W4;

    assertThat(given.search().recipe()).isEqualTo(Recipe.A16W8);
  }

  @Test
  void aFewWideModulesBeatTheUniformRecipeUnlessTheyFallShort() {
    var given = new Given(one -> isWide(one, "2") && isWide(one, "3") ? 36 : 15);
    given.sources = List.of(source(1, "2", "3"), source(1e-4, "0", "1"));

    SearchResult found = given.search();

    assertThat(found.recipe()).isEqualTo(Recipe.A8W8.modules(Recipe.A16W8, "2", "3"));
    assertThat(found.curve()).extracting(CurvePoint::promotions).containsExactly(0, 2, 5);
    assertThat(found.curve()).extracting(CurvePoint::chosen).containsExactly(false, true, false);

    given.host = one -> isWide(one, "4") ? 36 : 15;
    assertThat(given.search().recipe()).isEqualTo(Recipe.A16W8);
  }

  @Test
  void allModulesOfOneTypeAreNamedByIt() {
    List<Node> all =
        NETWORK.graph().nodes().stream().filter(one -> one.op().startsWith("conv")).toList();

    assertThat(new PartNames(NETWORK.graph(), all).addTo(Recipe.A8W8, Recipe.A16W8))
        .isEqualTo(Recipe.A8W8.moduleTypes(Recipe.A16W8, "Conv1d"));
  }

  @Test
  void halfPrecisionIsACandidateAndIsJudgedWhereItRuns() {
    var given = new Given(_ -> 10);
    given.device = one -> one.isQuantized() ? 10 : 38;

    SearchResult found = given.search();

    assertThat(found.recipe()).isEqualTo(Recipe.FP16);
    assertThat(found.steps()).extracting(AppliedFix::after).containsExactly(38.0);
  }

  @Test
  void whatTheDeviceRefutesIsNotReturned() {
    var given = new Given(one -> has(one, "A16") ? 40 : has(one, "tuneWeights") ? 25 : 20);
    given.device = one -> one.toString().startsWith("A8") ? given.host.applyAsDouble(one) : 12;

    assertThat(given.search().recipe()).isEqualTo(Recipe.A8W8.tuneWeights());
  }

  @Test
  void aRecipeThatDoesNotCompileKeepsAllButThePartAtFault() {
    var given = new Given(one -> isWide(one, "0") && has(one, "tuneWeights") ? 40 : 10);
    var refused =
        new Obstacle.Operator(Obstacle.Kind.LOWERING, "n", "convolution", false, origin("4"), "No");
    given.compiler =
        one -> {
          if (isWide(one, "4")) {
            throw new Obstacle("Cannot lower", List.of(refused), "").error("");
          }
        };

    assertThat(given.search().recipe())
        .isEqualTo(Recipe.A16W8.tuneWeights().modules(Recipe.A8W8, "4"));
  }

  @Test
  void aFailureThatNamesNoOperatorIsTracedToAFix() {
    var given =
        new Given(one -> 20 + (has(one, "fitBiases") ? 5 : 0) + (has(one, "tuneWeights") ? 15 : 0));
    given.failsToCompileWith("fitBiases");

    assertThat(given.search().recipe()).isEqualTo(Recipe.A8W8.tuneWeights());
  }

  @Test
  void aRecipeWhoseRoundingsCannotBeRankedIsStillUsed() {
    var given =
        new Given(one -> 20 + (has(one, "equalize") ? 7 : 0) + (has(one, "tuneWeights") ? 7 : 0));
    given.ranks = false;

    SearchResult found = given.search();

    assertThat(found.recipe()).isEqualTo(Recipe.A8W8.equalize().tuneWeights());
    assertThat(found.notes())
        .contains("Tried and dropped: ranking the layers of 8a8w. No gradient");
  }

  @Test
  void aRecipeThatLowersOnlyWithDumpsGivesWayUnderALimitOnSize() {
    var given =
        new Given(one -> 20 + (has(one, "fitBiases") ? 5 : 0) + (has(one, "tuneWeights") ? 15 : 0));
    given.shippingCompiler =
        one -> {
          if (has(one, "fitBiases")) {
            throw new LayerscopeException("Cannot lower");
          }
        };

    assertThat(given.search(RepairLimits.NONE.maxBytes(1200)).recipe())
        .isEqualTo(Recipe.A8W8.tuneWeights());
  }

  @Test
  void aRemedyThatDoesHarmOrDoesNotCompileGivesWayToTheNext() {
    var given = new Given(_ -> 40);
    given.device = one -> has(one, "harmful") ? 10 : has(one, "good") ? 40 : 20;
    given.remedies =
        one ->
            has(one, "onCpu")
                ? List.of()
                : Stream.of("harmful", "broken", "good")
                    .map(name -> new Remedy(name, one.onCpu(name)))
                    .toList();
    given.failsToCompileWith("broken");

    SearchResult found = given.search();

    assertThat(found.recipe()).isEqualTo(Recipe.A8W8.onCpu("good"));
    assertThat(found.notes()).contains("Tried and dropped: broken. Cannot lower");
  }

  @Test
  void aFallbackToTheCpuThatGainsNothingIsTakenOutAgain() {
    var given = new Given(_ -> 40);
    given.device = _ -> 20;
    given.remedies =
        one -> has(one, "onCpu") ? List.of() : List.of(new Remedy("CPU", one.onCpu("sound")));

    assertThat(given.search().recipe()).isEqualTo(Recipe.A8W8);
  }

  @Test
  void theLimitsRuleOutWhatTheyName() {
    var given =
        new Given(
            one ->
                has(one, "W16") || !one.isQuantized()
                    ? 50
                    : has(one, "A16") ? 25 : has(one, "tuneWeights") ? 15 : 10);

    SearchResult sameBits = given.search(RepairLimits.NONE.keepBits());
    SearchResult narrow = given.search(RepairLimits.NONE.maxWeightBits(8));
    SearchResult small = given.search(RepairLimits.NONE.maxBytes(1200));

    assertThat(given.search().recipe()).isEqualTo(Recipe.A16W16);
    assertThat(sameBits.recipe()).isEqualTo(Recipe.A8W8.tuneWeights());
    assertThat(sameBits.notes()).contains("Ruled out by keepBits(): 16a8w; 16a16w; fp16; fp16a8w.");
    assertThat(narrow.recipe()).isEqualTo(Recipe.A16W8);
    assertThat(narrow.notes())
        .contains("Ruled out by maxWeightBits(8): 16a16w; fp16.")
        .anyMatch(
            note ->
                note.contains(
                    "8a8w with the free fixes, 15.0 dB; 16a8w with the free fixes, 25.0 dB"));
    assertThat(small.recipe()).isEqualTo(Recipe.A16W8);
    assertThat(small.notes()).contains("Ruled out by maxBytes(1200): 16a16w; fp16.");
  }

  @Test
  void withoutTheCpuAFaultOfTheBackendStays() {
    var given = new Given(_ -> 40);
    given.device = one -> has(one, "onCpu") ? 40 : 20;
    given.remedies =
        one ->
            has(one, "onCpu")
                ? List.of()
                : List.of(new Remedy("Leave y on the CPU", one.onCpu("y")));

    SearchResult found = given.search(RepairLimits.NONE.noCpu());

    assertThat(found.recipe()).isEqualTo(Recipe.A8W8);
    assertThat(found.notes()).contains("Ruled out by noCpu(): Leave y on the CPU.");
  }

  @Test
  void limitsThatTheStartIsBeyondAreRefused() {
    assertThatThrownBy(() -> new Given(_ -> 10).search(RepairLimits.NONE.maxWeightBits(4)))
        .hasMessageContaining("A8W8 has 8 already");
    assertThatThrownBy(() -> new Given(_ -> 10).search(RepairLimits.NONE.maxBytes(999)))
        .hasMessageContaining("it has 1000 already");
    assertThatThrownBy(() -> RepairLimits.NONE.minutes(Double.NaN))
        .hasMessageContaining("positive");
  }

  @Test
  void runningOutOfTimeGivesTheBestSoFar() {
    var given = new Given(one -> has(one, "A16") ? 40 : has(one, "tuneWeights") ? 18 : 10);
    given.steps = 2;

    SearchResult found = given.search();

    assertThat(found.recipe().toString()).startsWith("A8W8").contains("tuneWeights");
    assertThat(found.notes()).anyMatch(note -> note.startsWith("The time ran out"));
    assertThat(given.announced.getLast()).isEqualTo("search: try 8a8w (best so far 10.0 dB)");
  }

  @Test
  void aDecoderKeepsAFixThatGainsTokensAndNoDecibels() {
    var given = new Given(_ -> 20);
    given.task =
        recipe ->
            OptionalDouble.of(
                0.5
                    + (has(recipe, "tuneWeights") ? 0.2 : 0)
                    + (has(recipe, "equalize") ? 0.01 : 0));

    assertThat(accumulated(given, new Change("equalized", Change.Kind.FREE, Recipe::equalize)))
        .isEqualTo(Recipe.A8W8.tuneWeights());
  }

  @ParameterizedTest
  @ValueSource(ints = {3, -3})
  void aGuardThatADecoderKeptIsJudgedAgainBesideTheOtherFixes(int gainBesideThem) {
    var given =
        new Given(
            recipe -> {
              int guarded = has(recipe, "MIN_MAX") ? 1 : 0;
              return has(recipe, "tuneWeights") ? 20 + guarded * gainBesideThem : 5 + guarded;
            });
    given.task = _ -> OptionalDouble.of(0.5);

    Recipe found = accumulated(given, FreeFixes.MIN_MAX);

    assertThat(has(found, "tuneWeights")).isTrue();
    assertThat(has(found, "MIN_MAX")).isEqualTo(gainBesideThem > 0);
  }

  @Test
  void aDecoderGetsAFixThatHelpsOnlyBesideALaterOne() {
    var given =
        new Given(
            recipe -> {
              int rotated = has(recipe, "rotate") ? 1 : 0;
              return has(recipe, "tuneWeights") ? 20 + rotated : 10 - rotated;
            });
    given.task = _ -> OptionalDouble.of(0.5);

    assertThat(accumulated(given, new Change("rotated", Change.Kind.FREE, Recipe::rotate)))
        .isEqualTo(Recipe.A8W8.rotate().tuneWeights());
  }

  /** What a decoder's search keeps of one fix, and of tuned weights, which it tries after that. */
  private static Recipe accumulated(Given given, Change other) {
    var goal = new Goal(0.9, Optional.of("agreement"));
    var baseline = new Baseline(SPEC, NETWORK, RESULTS, List.of(), OptionalDouble.empty());
    var attempts = new Attempts(given, new Costs(baseline, RepairLimits.NONE, () -> 1000), goal);
    Candidate whole =
        new Candidate(
            Recipe.A8W8,
            List.of(new Change("tuned", Change.Kind.FREE, Recipe::tuneWeights), other));
    return new Accumulation(attempts, goal).of(whole).orElseThrow().recipe();
  }
}
