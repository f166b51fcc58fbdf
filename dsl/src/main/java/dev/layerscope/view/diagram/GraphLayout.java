package dev.layerscope.view.diagram;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.function.ToDoubleFunction;
import org.eclipse.elk.alg.layered.options.LayeredOptions;
import org.eclipse.elk.alg.layered.options.NodePlacementStrategy;
import org.eclipse.elk.core.RecursiveGraphLayoutEngine;
import org.eclipse.elk.core.math.ElkPadding;
import org.eclipse.elk.core.math.KVector;
import org.eclipse.elk.core.options.Direction;
import org.eclipse.elk.core.options.HierarchyHandling;
import org.eclipse.elk.core.util.ElkUtil;
import org.eclipse.elk.core.util.NullElkProgressMonitor;
import org.eclipse.elk.graph.ElkEdge;
import org.eclipse.elk.graph.ElkNode;
import org.eclipse.elk.graph.util.ElkGraphUtil;

/**
 * Where the boxes of a graph stand, from the top down, as the Eclipse Layout Kernel places them.
 *
 * @param frames one around each stretch of boxes in one partition
 * @param routes the corners of each link
 */
record GraphLayout(
    double width, double height, List<Area> boxes, List<Frame> frames, List<List<Corner>> routes) {
  static final double BOX_HEIGHT = 24;

  record Area(double x, double y, double width, double height) {}

  record Frame(int partition, Area area) {}

  record Corner(double x, double y) {}

  /** Lays out a graph. It is synchronized, since ELK's registry of algorithms is not. */
  static synchronized GraphLayout of(FoldedGraph graph, ToDoubleFunction<FoldedGraph.Box> width) {
    ElkNode root = spaced(ElkGraphUtil.createGraph());
    root.setProperty(LayeredOptions.HIERARCHY_HANDLING, HierarchyHandling.INCLUDE_CHILDREN);
    var nodes = new ArrayList<ElkNode>();
    var frames = new LinkedHashMap<ElkNode, Integer>();
    ElkNode parent = root;
    for (FoldedGraph.Box box : graph.boxes()) {
      if (box.partition().isEmpty()) {
        parent = root;
      } else if (!Objects.equals(frames.get(parent), box.partition().getAsInt())) {
        parent = spaced(ElkGraphUtil.createNode(root));
        parent.setProperty(LayeredOptions.PADDING, new ElkPadding(12, 12, 10, 64));
        frames.put(parent, box.partition().getAsInt());
      }
      nodes.add(ElkGraphUtil.createNode(parent));
      nodes.getLast().setDimensions(width.applyAsDouble(box), BOX_HEIGHT);
    }
    List<ElkEdge> edges =
        graph.links().stream()
            .map(
                link -> ElkGraphUtil.createSimpleEdge(nodes.get(link.from()), nodes.get(link.to())))
            .toList();
    new RecursiveGraphLayoutEngine().layout(root, new NullElkProgressMonitor());
    return new GraphLayout(
        root.getWidth(),
        root.getHeight(),
        nodes.stream().map(GraphLayout::area).toList(),
        frames.entrySet().stream()
            .map(frame -> new Frame(frame.getValue(), area(frame.getKey())))
            .toList(),
        edges.stream().map(GraphLayout::route).toList());
  }

  private static ElkNode spaced(ElkNode node) {
    node.setProperty(LayeredOptions.DIRECTION, Direction.DOWN);
    node.setProperty(LayeredOptions.SPACING_NODE_NODE_BETWEEN_LAYERS, 14.0);
    node.setProperty(LayeredOptions.SPACING_EDGE_NODE_BETWEEN_LAYERS, 8.0);
    node.setProperty(LayeredOptions.SPACING_EDGE_EDGE_BETWEEN_LAYERS, 5.0);
    node.setProperty(LayeredOptions.SPACING_EDGE_EDGE, 6.0);
    node.setProperty(LayeredOptions.NODE_PLACEMENT_STRATEGY, NodePlacementStrategy.NETWORK_SIMPLEX);
    return node;
  }

  private static Area area(ElkNode node) {
    KVector corner = ElkUtil.absolutePosition(node);
    return new Area(corner.x, corner.y, node.getWidth(), node.getHeight());
  }

  private static List<Corner> route(ElkEdge edge) {
    KVector origin = ElkUtil.absolutePosition(edge.getContainingNode());
    return edge.getSections().stream()
        .flatMap(section -> ElkUtil.createVectorChain(section).stream())
        .map(point -> new Corner(origin.x + point.x, origin.y + point.y))
        .toList();
  }
}
