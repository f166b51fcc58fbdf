package dev.layerscope.diagnose.causes;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.layerscope.graph.Node;
import dev.layerscope.graph.Operand;
import dev.layerscope.graph.Value;
import dev.layerscope.tensor.Encoding;
import dev.layerscope.whatif.GraphEdits;
import dev.layerscope.whatif.TensorEdit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The parts that make Q differ from the reference, each assigned to one cause. */
public final class Roundings {
  public enum Kind {
    /** A constant is quantized. */
    CONSTANT,
    /** A value is rounded to its steps, or to fp16. */
    ROUNDING,
    /** A value is cut to its encoding's range. */
    CLIPPING
  }

  /** One thing that the recipe does to one tensor. */
  public record Part(String name, Kind kind) {}

  private static final long FINER = 1 << 12;

  private final DiagnosisContext context;
  private final GraphEdits quantized;
  // In graph order, each with the id of its cause, or with none yet.
  private final Map<Part, Optional<String>> causes = new LinkedHashMap<>();

  public Roundings(DiagnosisContext context) {
    this.context = context;
    quantized = context.whatIfs().quantized();
    for (Node node : context.graph().nodes()) {
      node.inputs().stream()
          .filter(context.network()::isQuantizedConstant)
          .filter(name -> !context.whatIfs().reference().tensors().containsKey(name))
          .forEach(name -> causes.put(new Part(name, Kind.CONSTANT), Optional.empty()));
      for (Value value : node.outputs()) {
        TensorEdit change = quantized.tensors().get(value.name());
        if (change != null && owner(value.name()).equals(value.name())) {
          causes.put(new Part(value.name(), Kind.ROUNDING), Optional.empty());
          if (change instanceof TensorEdit.Round) {
            causes.put(new Part(value.name(), Kind.CLIPPING), Optional.empty());
          }
        }
      }
    }
    for (Operand operand :
        quantized.operands().keySet().stream()
            .sorted(Comparator.comparing(Operand::toString))
            .toList()) {
      causes.putIfAbsent(partOf(operand, Kind.ROUNDING), Optional.empty());
      causes.putIfAbsent(partOf(operand, Kind.CLIPPING), Optional.empty());
    }
  }

  /** The parts that a suspect's what-if has, or that spread from it. */
  public Set<Part> of(Suspect suspect) {
    var parts = new HashSet<Part>();
    for (Map.Entry<String, TensorEdit> entry : suspect.changes().entrySet()) {
      String name = entry.getKey();
      TensorEdit change = entry.getValue();
      if (change instanceof TensorEdit.Lowered) {
        parts.add(new Part(name, Kind.CONSTANT));
      } else if (change instanceof TensorEdit.Clip) {
        parts.add(new Part(owner(name), Kind.CLIPPING));
      } else {
        // Rounding with `toSteps` has no range, and leaves clipping to another cause.
        boolean clips = change instanceof TensorEdit.Round round && round.encoding().bits() <= 16;
        for (String value : Sets.union(Set.of(name), suspect.covers())) {
          parts.add(new Part(owner(value), Kind.ROUNDING));
          if (clips) {
            parts.add(new Part(owner(value), Kind.CLIPPING));
          }
        }
      }
    }
    return parts;
  }

  /** Gives a cause those of the suspects' parts that no other has yet. */
  public void assign(String cause, List<Suspect> suspects) {
    suspects.stream()
        .flatMap(suspect -> of(suspect).stream())
        .forEach(part -> causes.replace(part, Optional.empty(), Optional.of(cause)));
  }

  /** Gives a cause all parts of a kind that no other has, and returns them in graph order. */
  @CanIgnoreReturnValue
  public List<Part> assignRest(String cause, Kind kind) {
    List<Part> rest =
        causes.entrySet().stream()
            .filter(part -> part.getKey().kind() == kind && part.getValue().isEmpty())
            .map(Map.Entry::getKey)
            .toList();
    rest.forEach(part -> causes.put(part, Optional.of(cause)));
    return rest;
  }

  public Set<Part> all() {
    return causes.keySet();
  }

  public Map<String, Set<Part>> byCause() {
    var parts = new LinkedHashMap<String, Set<Part>>();
    causes.forEach(
        (part, cause) ->
            cause.ifPresent(id -> parts.computeIfAbsent(id, _ -> new HashSet<>()).add(part)));
    return parts;
  }

  /** The value that a part is, or that is computed from its constant. */
  public String valueOf(Part part) {
    return context.graph().computes(part.name())
        ? part.name()
        : context.readers(part.name()).findFirst().orElseThrow();
  }

  /** The what-if in which the recipe does these things and no others. */
  public GraphEdits only(Set<Part> parts) {
    var tensors = new HashMap<>(context.whatIfs().reference().tensors());
    for (Part part : parts) {
      TensorEdit whole = quantized.tensors().get(part.name());
      if (whole instanceof TensorEdit.Round(Encoding grid)) {
        tensors.put(part.name(), new TensorEdit.Round(partly(grid, part.name(), parts)));
      } else if (whole != null && part.kind() != Kind.CLIPPING) {
        tensors.put(part.name(), whole);
      }
    }
    Set<String> names = parts.stream().map(Part::name).collect(toSet());
    var operands = new HashMap<Operand, Encoding>();
    for (Map.Entry<Operand, Encoding> read : quantized.operands().entrySet()) {
      String source = owner(context.graph().source(read.getKey()));
      if (names.contains(source)) {
        operands.put(read.getKey(), partly(read.getValue(), source, parts));
      }
    }
    return new GraphEdits(tensors, operands);
  }

  /** Without its rounding, an encoding has far finer steps; without its clipping, no ends. */
  private static Encoding partly(Encoding grid, String name, Set<Part> parts) {
    if (!parts.contains(new Part(name, Kind.CLIPPING))) {
      return TensorEdit.Round.toSteps(grid.scale()).encoding();
    }
    return parts.contains(new Part(name, Kind.ROUNDING))
        ? grid
        : new Encoding(
            grid.scale() / FINER,
            0,
            FINER * (grid.min() - grid.zeroPoint()) - FINER / 2,
            FINER * (grid.max() - grid.zeroPoint()) + FINER / 2);
  }

  private Part partOf(Operand operand, Kind kind) {
    return new Part(owner(context.graph().source(operand)), kind);
  }

  private String owner(String value) {
    return context.structure().ownerOrSelf(value);
  }
}
