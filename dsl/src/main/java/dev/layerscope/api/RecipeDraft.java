package dev.layerscope.api;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;

/** A recipe's options while they are being changed. */
final class RecipeDraft {
  String precision;
  Optional<Boolean> perChannelLinear = Optional.empty();
  Optional<Boolean> perChannelConv = Optional.empty();
  Optional<Boolean> perChannelEmbedding = Optional.empty();
  Optional<Boolean> symmetric = Optional.empty();
  Optional<Observer> observer = Optional.empty();
  OptionalInt blockSize = OptionalInt.empty();
  OptionalDouble headroom = OptionalDouble.empty();
  OptionalDouble maskLimit = OptionalDouble.empty();
  boolean fitBiases;
  boolean unsignedCodes;
  boolean stateOnCpu;
  boolean foldConstants;
  Optional<String> quantizer = Optional.empty();
  Optional<RecipeOptions.Training> training = Optional.empty();
  final List<RecipeOptions.Part> parts = new ArrayList<>();
  final List<String> unquantized = new ArrayList<>();
  final List<String> unquantizedOps = new ArrayList<>();
  final List<String> cpuNodes = new ArrayList<>();
  final List<String> cpuOps = new ArrayList<>();
  final List<String> annotations = new ArrayList<>();
  final List<String> rewrittenOps = new ArrayList<>();

  RecipeDraft(String precision) {
    this.precision = precision;
  }

  /** Only the options that a part of the model may have. */
  static RecipeDraft local(RecipeOptions from) {
    var draft = new RecipeDraft(from.precision());
    draft.perChannelLinear = from.perChannelLinear();
    draft.perChannelConv = from.perChannelConv();
    draft.perChannelEmbedding = from.perChannelEmbedding();
    draft.symmetric = from.symmetric();
    draft.observer = from.observer();
    draft.blockSize = from.blockSize();
    return draft;
  }

  static RecipeDraft whole(RecipeOptions from) {
    RecipeDraft draft = local(from);
    draft.headroom = from.headroom();
    draft.maskLimit = from.maskLimit();
    draft.fitBiases = from.fitBiases();
    draft.unsignedCodes = from.unsignedCodes();
    draft.stateOnCpu = from.stateOnCpu();
    draft.foldConstants = from.foldConstants();
    draft.rewrittenOps.addAll(from.rewrittenOps());
    draft.quantizer = from.quantizer();
    draft.training = from.training();
    draft.parts.addAll(from.parts());
    draft.unquantized.addAll(from.unquantized());
    draft.unquantizedOps.addAll(from.unquantizedOps());
    draft.cpuNodes.addAll(from.cpuNodes());
    draft.cpuOps.addAll(from.cpuOps());
    draft.annotations.addAll(from.annotations());
    return draft;
  }

  RecipeOptions options() {
    return new RecipeOptions(
        precision,
        perChannelLinear,
        perChannelConv,
        observer,
        headroom,
        maskLimit,
        fitBiases,
        unsignedCodes,
        parts,
        unquantized,
        cpuNodes,
        perChannelEmbedding,
        symmetric,
        blockSize,
        unquantizedOps,
        cpuOps,
        stateOnCpu,
        annotations,
        quantizer,
        training,
        foldConstants,
        rewrittenOps);
  }
}
