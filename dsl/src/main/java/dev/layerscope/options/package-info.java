/** The one definition of each precision, recipe option and lowering option. */
package dev.layerscope.options;
