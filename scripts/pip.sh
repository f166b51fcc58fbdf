# shellcheck shell=bash
# `./layerscope pip`. Sourced by the launcher, after set-up.

: "${env:?}"

# Fails if one of the arguments names a package of the environment.
require_users_own() {
  local name pattern
  for name; do
    pattern=${name//[-_.]/[-_.]}
    [[ $name != -r* && $name != --req* ]] || fail "name the packages to uninstall one by one."
    [[ $name == -* ]] || ! grep -qiE "^${pattern%%[=<>~! ]*}==" "$env/pinned.txt" ||
      fail "cannot uninstall $name: Layerscope needs it. Only packages that you added can go."
  done
}

# The user's packages have a folder of their own, so that they outlive the environment.
run_pip() {
  local action=${1:-} pip=("$env/bin/python" -I -m pip)
  [[ -z ${LAYERSCOPE_PYTHON:-} ]] ||
    fail "LAYERSCOPE_PYTHON is set, so models run in $LAYERSCOPE_PYTHON. Use that one's own pip."
  case $action in
    install)
      [[ " $* " != *" --force-reinstall "* ]] ||
        fail "--force-reinstall would replace pinned packages. Uninstall yours, and install it again."
      "${pip[@]}" install --prefix "$LAYERSCOPE_HOME/packages" --constraint "$env/pinned.txt" \
        --no-warn-script-location --root-user-action ignore "${@:2}" ||
        fail "pip could not install that. If it reports a conflict with a constraint, the package
needs another version of one that Layerscope pins: try an older release, or add --no-deps."
      ;;
    uninstall)
      require_users_own "${@:2}"
      "${pip[@]}" uninstall --root-user-action ignore "${@:2}"
      ;;
    list | show | freeze) "${pip[@]}" "$@" ;;
    *) fail "usage: ./layerscope pip install|uninstall|list|show|freeze [ARGUMENTS]" ;;
  esac
}
