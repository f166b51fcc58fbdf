/** The result of a check, as the doctor, a verification and a preflight give it. */
package dev.layerscope.check;
