/** Makes a run out of the files that ExecuTorch left without Layerscope. */
package dev.layerscope.importer;
