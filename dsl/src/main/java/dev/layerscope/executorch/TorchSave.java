package dev.layerscope.executorch;

import com.google.common.collect.Sets;
import dev.layerscope.api.LayerscopeException;
import dev.layerscope.graph.TensorType;
import dev.layerscope.tensor.DType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The tensors in a file of {@code torch.save}, found without running its pickle. */
final class TorchSave {
  private static final String PICKLE = "data.pkl";
  private static final int DEEPEST = 32;
  private static final Map<String, DType> STORAGES =
      Map.of(
          "BoolStorage", DType.BOOL,
          "ByteStorage", DType.UINT8,
          "CharStorage", DType.INT8,
          "ShortStorage", DType.INT16,
          "IntStorage", DType.INT32,
          "LongStorage", DType.INT64,
          "HalfStorage", DType.FLOAT16,
          "BFloat16Storage", DType.BFLOAT16,
          "FloatStorage", DType.FLOAT32,
          "DoubleStorage", DType.FLOAT64);

  private final Region region;
  private final Archive archive;
  private final String prefix;
  private final Set<Object> seen = Sets.newIdentityHashSet();
  private final List<Map.Entry<String, SavedTensor>> found = new ArrayList<>();

  private TorchSave(Region region) {
    this.region = region;
    archive = new Archive(region);
    String pickle =
        archive.names().stream()
            .filter(name -> name.endsWith("/" + PICKLE))
            .findFirst()
            .orElseThrow(() -> region.damaged("an entry of torch.save has no " + PICKLE));
    prefix = pickle.substring(0, pickle.length() - PICKLE.length());
  }

  /** Every tensor in order, with the key that it has in the dict around it. */
  static List<Map.Entry<String, SavedTensor>> read(Region region) {
    if (region.size() == 0) {
      return List.of();
    }
    var file = new TorchSave(region);
    file.collect("", Pickle.read(file.archive.unchecked(file.prefix + PICKLE)), 0);
    return file.found;
  }

  private void collect(String key, Object object, int depth) {
    if (depth > DEEPEST) {
      throw region.damaged("its pickle is nested more than " + DEEPEST + " deep");
    }
    if (object instanceof Pickle.Items items && seen.add(items)) {
      List<Object> all = items.all();
      for (int i = items.isDict() ? 1 : 0; i < all.size(); i += items.isDict() ? 2 : 1) {
        String inner = items.isDict() && all.get(i - 1) instanceof String name ? name : key;
        collect(inner, all.get(i), depth + 1);
      }
    } else if (object instanceof Pickle.Call(Pickle.Global function, Pickle.Items arguments)) {
      switch (function.name()) {
        case "_rebuild_tensor_v2", "_rebuild_tensor_v3" ->
            found.add(Map.entry(key, tensor(arguments)));
        case "_rebuild_parameter", "_rebuild_parameter_with_state" ->
            collect(key, at(arguments, 0, Object.class), depth + 1);
        case "_rebuild_from_type_v2" ->
            collect(
                key,
                new Pickle.Call(at(arguments, 0, Object.class), at(arguments, 2, Object.class)),
                depth + 1);
        default -> {}
      }
    }
  }

  private SavedTensor tensor(Pickle.Items arguments) {
    if (!(at(arguments, 0, Pickle.Persistent.class).id() instanceof Pickle.Items storage)) {
      throw malformedTensor();
    }
    // A type that has no storage class of its own, such as uint16, is a further argument.
    DType typed = STORAGES.get(at(storage, 1, Pickle.Global.class).name());
    DType dtype =
        typed != null
            ? typed
            : Stream.of(DType.values())
                .filter(
                    known -> known.toString().equals(at(arguments, 6, Pickle.Global.class).name()))
                .findAny()
                .orElseThrow(this::malformedTensor);
    TensorType type = region.type(dtype, numbers(at(arguments, 2, Pickle.Items.class)));
    Region data = archive.unchecked(prefix + "data/" + at(storage, 2, String.class));
    long first = at(arguments, 1, Long.class);
    List<Long> strides = numbers(at(arguments, 3, Pickle.Items.class));
    if (strides.size() != type.rank()
        || first < 0
        || strides.stream().anyMatch(stride -> stride < 0)) {
      throw malformedTensor();
    }
    double last =
        first
            + IntStream.range(0, type.rank())
                .mapToDouble(axis -> (type.shape().get(axis) - 1.0) * strides.get(axis))
                .sum();
    if (type.size() > 0 && (last + 1) * dtype.bytes() > data.size()) {
      throw region.damaged(
          "a tensor of the type %s lies beyond its %s bytes".formatted(type, data.size()));
    }
    long start = type.size() == 0 ? 0 : first * dtype.bytes();
    return new SavedTensor(data.slice(start, data.size() - start), type, strides);
  }

  private List<Long> numbers(Pickle.Items items) {
    return IntStream.range(0, items.all().size()).mapToObj(i -> at(items, i, Long.class)).toList();
  }

  private <T> T at(Pickle.Items items, int index, Class<T> type) {
    if (index >= items.all().size() || !type.isInstance(items.all().get(index))) {
      throw malformedTensor();
    }
    return type.cast(items.all().get(index));
  }

  private LayerscopeException malformedTensor() {
    return region.damaged("a tensor in it is not as torch.save writes one");
  }
}
