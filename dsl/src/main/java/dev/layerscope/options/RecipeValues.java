package dev.layerscope.options;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.annotation.Nulls;
import com.google.common.collect.Maps;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** A recipe's precision and the options that it sets. Its JSON is what the worker receives. */
public final class RecipeValues {
  private static final JsonMapper MAPPER =
      JsonMapper.builder()
          .changeDefaultNullHandling(usual -> usual.withValueNulls(Nulls.AS_EMPTY))
          .build();

  private final Precision precision;
  private final Map<RecipeOption, JsonNode> values;

  private RecipeValues(Precision precision, Map<RecipeOption, JsonNode> values) {
    this.precision = precision;
    this.values = Maps.immutableEnumMap(values);
  }

  /** Reads a {@code RecipeOptions}, or its JSON. */
  public static RecipeValues of(Object options) {
    JsonNode json = MAPPER.valueToTree(options);
    var values = new EnumMap<RecipeOption, JsonNode>(RecipeOption.class);
    for (RecipeOption option : RecipeOption.values()) {
      JsonNode value = json.path(option.key());
      boolean off =
          option.syntax() == RecipeOption.Syntax.FLAG
              ? !value.asBoolean(false)
              : value.isArray() && value.isEmpty();
      if (json.hasNonNull(option.key()) && !off) {
        values.put(option, value);
      }
    }
    json.path(RecipeOption.PARTS.key())
        .forEach(part -> ((ObjectNode) part).set("options", of(part.get("options")).toJson()));
    return new RecipeValues(Precision.of(json.path("precision").asString()), values);
  }

  /** A precision with no option. */
  public static RecipeValues plain(Precision precision) {
    return new RecipeValues(precision, Map.of());
  }

  /** The inverse of {@link #of}. */
  public <T> T as(Class<T> type) {
    return MAPPER.treeToValue(toJson(), type);
  }

  @JsonValue
  public ObjectNode toJson() {
    ObjectNode json = MAPPER.createObjectNode().put("precision", precision.id());
    values.forEach((option, value) -> json.set(option.key(), value));
    return json;
  }

  public Precision precision() {
    return precision;
  }

  /** The options that are set, in their order, with their values. */
  public Map<RecipeOption, JsonNode> values() {
    return values;
  }

  public RecipeValues with(Precision other) {
    return new RecipeValues(other, values);
  }

  /** Sets an option. If its value is a list, {@code value} is added to it. */
  public RecipeValues with(RecipeOption option, Object value) {
    JsonNode given = MAPPER.valueToTree(value);
    Stream<JsonNode> old = elements(option);
    var changed = new HashMap<>(values);
    JsonNode merged =
        switch (option.syntax()) {
          case NAMES -> {
            Stream<JsonNode> names = Stream.concat(old, given.valueStream()).distinct();
            yield array(names.sorted(Comparator.comparing(JsonNode::asString)));
          }
          case FUNCTIONS -> array(Stream.concat(old, Stream.of(given)));
          case PARTS -> lastOfEachPart(Stream.concat(old, given.valueStream()));
          case FLAG, VALUE, CONSTANT, FUNCTION, TRAINING -> given;
        };
    changed.put(option, merged);
    return new RecipeValues(precision, changed);
  }

  /** This recipe with all that {@code after} sets otherwise than {@code before}. */
  public RecipeValues withChanges(RecipeValues before, RecipeValues after) {
    RecipeValues changed =
        (before.precision == after.precision ? this : with(after.precision))
            .only(option -> after.has(option) || !before.has(option));
    for (var set : after.values.entrySet()) {
      RecipeOption option = set.getKey();
      List<JsonNode> old = before.elements(option).toList();
      if (!set.getValue().equals(before.values.get(option))) {
        JsonNode added = array(after.elements(option).filter(one -> !old.contains(one)));
        changed = changed.with(option, set.getValue().isArray() ? added : set.getValue());
      }
    }
    return changed;
  }

  public boolean has(RecipeOption option) {
    return values.containsKey(option);
  }

  /** Whether an option that lists names has this one. */
  public boolean has(RecipeOption option, String name) {
    return elements(option).anyMatch(one -> one.asString().equals(name));
  }

  private static JsonNode lastOfEachPart(Stream<JsonNode> parts) {
    var last = new LinkedHashMap<List<String>, JsonNode>();
    parts.forEach(part -> last.putLast(List.of(method(part), part.path("name").asString()), part));
    return array(last.values().stream());
  }

  /** Without the options that {@code kept} rejects. */
  public RecipeValues only(Predicate<RecipeOption> kept) {
    return new RecipeValues(precision, Maps.filterKeys(values, kept::test));
  }

  /** This recipe, followed by the recipe of each of its parts. */
  public Stream<RecipeValues> withParts() {
    Stream<RecipeValues> parts = elements(RecipeOption.PARTS).map(part -> of(part.get("options")));
    return Stream.concat(Stream.of(this), parts);
  }

  private Stream<JsonNode> elements(RecipeOption option) {
    return Stream.ofNullable(values.get(option)).flatMap(JsonNode::valueStream);
  }

  /** Whether the recipe calls Python functions of the user's. */
  public boolean hasFunctions() {
    return !functions().isEmpty();
  }

  /** The {@code file.py:name} of each of the user's functions. */
  public List<String> functions() {
    var found = new TreeSet<String>();
    var _ =
        withFunctions(
            function -> {
              found.add(function);
              return function;
            });
    return List.copyOf(found);
  }

  /** Replaces the {@code file.py:name} of each of the user's functions. */
  public RecipeValues withFunctions(UnaryOperator<String> replacement) {
    UnaryOperator<JsonNode> replaced =
        name -> MAPPER.stringNode(replacement.apply(name.asString()));
    var changed = new HashMap<>(values);
    changed.replaceAll(
        (option, value) ->
            switch (option.syntax()) {
              case FUNCTION -> replaced.apply(value);
              case FUNCTIONS -> array(value.valueStream().map(replaced));
              case TRAINING ->
                  value.hasNonNull("function")
                      ? ((ObjectNode) value.deepCopy())
                          .set("function", replaced.apply(value.get("function")))
                      : value;
              case FLAG, VALUE, CONSTANT, NAMES, PARTS -> value;
            });
    return new RecipeValues(precision, changed);
  }

  private static JsonNode array(Stream<JsonNode> elements) {
    return MAPPER.createArrayNode().addAll(elements.toList());
  }

  /** The Java expression that makes the recipe. */
  @Override
  public String toString() {
    return values.entrySet().stream()
        .flatMap(set -> calls(set.getKey(), set.getValue()))
        .map(call -> "." + call)
        .collect(joining("", precision.constant(), ""));
  }

  private static Stream<String> calls(RecipeOption option, JsonNode value) {
    return switch (option.syntax()) {
      case FLAG -> Stream.of(call(option.method(), Stream.empty()));
      case VALUE, FUNCTION -> Stream.of(call(option.method(), Stream.of(value)));
      case CONSTANT -> Stream.of(option.method() + "(" + value.asString() + ")");
      case NAMES -> Stream.of(call(option.method(), value.valueStream()));
      case FUNCTIONS ->
          value.valueStream().map(function -> call(option.method(), Stream.of(function)));
      case TRAINING ->
          Stream.of(
              value.hasNonNull("function")
                  ? call("trainedBy", Stream.of(value.get("function")))
                  : call("trained", Stream.of(value.get("steps"), value.get("learningRate"))));
      case PARTS -> partCalls(value);
    };
  }

  /** Neighbouring parts that have one recipe share a call. */
  private static Stream<String> partCalls(JsonNode parts) {
    var calls = new ArrayList<String>();
    var arguments = new ArrayList<Object>();
    for (int i = 0; i < parts.size(); i++) {
      JsonNode part = parts.get(i);
      JsonNode next = parts.path(i + 1);
      arguments.add(part.path("name").asString());
      if (!next.path("options").equals(part.get("options")) || !method(next).equals(method(part))) {
        arguments.addFirst(of(part.get("options")));
        calls.add(Expressions.call(method(part), arguments.toArray()));
        arguments.clear();
      }
    }
    return calls.stream();
  }

  private static String method(JsonNode part) {
    return part.path("isType").asBoolean(false)
        ? "moduleTypes"
        : part.path("isModule").asBoolean(false) ? "modules" : "atenNodes";
  }

  private static String call(String method, Stream<JsonNode> arguments) {
    return Expressions.call(
        method, arguments.map(value -> MAPPER.treeToValue(value, Object.class)).toArray());
  }
}
