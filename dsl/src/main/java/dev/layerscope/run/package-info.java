/** Where the dumps of a program come from, and their place in the cache. */
package dev.layerscope.run;
