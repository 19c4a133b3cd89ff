#!/bin/sh
# Usage, as the first process of new namespaces: machine.sh SCRATCH CHECKOUT HOST...
# Makes them a machine that an example may change at will, and lasts until its input ends.
set -eu
scratch=$1 checkout=$2
shift 2

# Writes to the folder go to SCRATCH. Its subfolders are made there first, down to the given depth,
# since one that belongs to the real root could not be written to otherwise.
shield() {
  layer=$(mktemp -d -p "$scratch")
  mkdir -p "$layer/upper" "$layer/work"
  (cd "$1" && find . -maxdepth "$2" -type d -readable -print0 -o -prune) |
    (cd "$layer/upper" && xargs -0 mkdir -p)
  mount -t overlay -o "lowerdir=$1,upperdir=$layer/upper,workdir=$layer/work,userxattr" overlay "$1"
}

# An overlay cannot keep its writes in another, which is what a container's /tmp is.
[ "$(stat -f -c %T "$scratch")" != overlayfs ] || mount -t tmpfs tmpfs "$scratch"
shield /etc 2
shield /srv 0
shield /usr 0
shield /usr/local 4
shield /var/cache 1
shield "$checkout" 0
mount -t tmpfs tmpfs /run

ip link set lo up
echo "127.0.0.1 localhost $*" >"$scratch/hosts"
mount --bind "$scratch/hosts" /etc/hosts

mkdir -p "$scratch/bin" "$scratch/home/project/node_modules"
printf '#!/bin/sh\nexec "$@"\n' >"$scratch/bin/sudo"
chmod +x "$scratch/bin/sudo"
cd "$scratch/home/project"
echo '{ "type": "module" }' >package.json
ln -s "$checkout" node_modules/offloop

echo ready
exec cat
