# Makes a guest's kernel, modules and disk in the parent folder. It follows aptPrelude, and runs no program of the packages.
kernel=$(query depends linux-image-cloud-amd64 | awk '/Depends:/ { print $2; exit }')
get download "${kernel:?APT does not know the package linux-image-cloud-amd64}"
dpkg --extract "$kernel"_*.deb kernel
mv kernel/boot/vmlinuz-* ../vmlinuz
mkdir ../modules
for module in $MODULES; do
	find kernel -name "$module.ko" -exec mv {} ../modules \;
done

# The kubelet needs the mount of util-linux, and not that of BusyBox.
get install --yes --download-only --no-install-recommends -o Debug::NoLocking=true \
	busybox-static containerd containernetworking-plugins mount runc
# Pods run these two servers from the node's disk, since the emulated node would take long to unpack an image of them.
get download nginx libcrypt1 libpcre2-8-0 libssl3 zlib1g prometheus
mv "$kernel"_*.deb kernel
for package in cache/archives/*.deb ./*.deb; do
	dpkg --extract "$package" root
done
# Its owner on the disk is whoever runs this, and not root.
chmod u-s root/bin/mount root/bin/umount
cp "$KUBELET" root/usr/bin/kubelet
cp root/bin/busybox ../busybox
mkdir -p root/dev root/proc root/run root/sys root/tmp root/var/log
"$MKE2FS" -q -t ext4 -O ^has_journal -d root ../disk.img 4G
