package dev.layerscope.graph;

import com.google.common.base.Splitter;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What is public about the operators of LPAI v6, whose own libraries are in no package. The sources
 * are the rules of ExecuTorch's quantizer for LPAI, and Qualcomm's tests of each operator in
 * ExecuTorch's backends/qualcomm/tests/rework/lpai/op/v6.
 */
public final class LpaiOperators {
  /** The operators of the edge graph that make up the models which pass those tests. */
  public static final List<String> TAKEN =
      names(
          """
          add sub mul div pow sqrt exp log maximum minimum clamp hardtanh
          relu prelu sigmoid tanh gelu hardswish _softmax _safe_softmax _log_softmax
          amax amin max min mean sum
          convolution linear bmm mm matmul
          native_layer_norm rms_norm _native_batch_norm_legit_no_training
          avg_pool2d adaptive_avg_pool2d adaptive_max_pool2d max_pool2d_with_indices
          upsample_bilinear2d upsample_nearest2d pixel_shuffle pixel_unshuffle im2col col2im
          cat split_with_sizes split_with_sizes_copy slice_copy select select_copy flip
          gather embedding index constant_pad_nd
          permute_copy view_copy squeeze squeeze_copy unsqueeze_copy _to_copy _to_dim_order_copy
          arange full full_like scalar_tensor
          """);

  // The tests name no SDK. They were written in August 2026, when 2.49 was the newest.
  private static final String TESTS = "in Qualcomm's tests of LPAI v6 (at the time of QAIRT 2.49)";

  /** What is known against each operator of the exported model. */
  private static final Map<String, List<String>> LACKED =
      Map.of(
          "LPAI's quantizer has no rule for it (ExecuTorch 1.6.0, with any SDK)",
          names(
              """
              abs neg rsqrt sin cos asin elu floor ceil round sign floor_divide threshold cumsum
              expand expand_as repeat stack sort scatter group_norm instance_norm channel_shuffle
              conv3d conv_transpose3d avg_pool3d adaptive_avg_pool3d grid_sampler
              lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell
              """),
          "it stays on the CPU " + TESTS,
          names(
              """
              eq ne lt le gt ge any isinf isnan where logical_and logical_not
              bitwise_and bitwise_or bitwise_xor argmax argmin max min topk
              index_put index_copy index_select slice_scatter select_scatter triu unbind
              linalg_vector_norm acos atan atan2 tan trunc remainder rand max_pool3d
              """),
          "ExecuTorch's lowering fails on it " + TESTS,
          names("masked_fill reflection_pad1d reflection_pad2d upsample_bicubic2d"));

  private LpaiOperators() {}

  private static List<String> names(String text) {
    return Splitter.onPattern("\\s+").omitEmptyStrings().splitToList(text);
  }

  /** The public evidence that LPAI lacks an operator, if it is named in those sources. */
  public static Optional<String> against(String operator) {
    return LACKED.entrySet().stream()
        .filter(known -> known.getValue().contains(operator))
        .map(Map.Entry::getKey)
        .findAny();
  }
}
