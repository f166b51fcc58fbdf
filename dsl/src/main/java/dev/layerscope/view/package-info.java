/** Lays a report out as tables, plots, text, CSV and JSON. */
package dev.layerscope.view;
