/** Takes a run through comparison, diagnosis and repair, and caches the results. */
package dev.layerscope.analysis;
