/** The public DSL. Each class is a facade, which wraps the plain values of the other packages. */
package dev.layerscope;
