/** Fills the HTML templates, for notebooks and for the page of a report. */
package dev.layerscope.view.html;
