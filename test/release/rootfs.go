package release

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// writeVolumes puts the pod's volumes and its ServiceAccount's files under root.
func (r *Release) writeVolumes(ctx context.Context, namespace string, pod corev1.PodSpec, root string) error {
	for _, mount := range pod.Containers[0].VolumeMounts {
		from := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		files, err := r.volumeFiles(ctx, namespace, from)
		if err == nil {
			err = writeVolume(root, mount.MountPath, files)
		}
		if err != nil {
			return fmt.Errorf("the volume %s: %w", mount.Name, err)
		}
	}
	granted, err := r.cluster.Client.CoreV1().ServiceAccounts(namespace).
		CreateToken(ctx, pod.ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return writeVolume(root, serviceAccountDir, map[string][]byte{
		corev1.ServiceAccountTokenKey:     []byte(granted.Status.Token),
		corev1.ServiceAccountRootCAKey:    r.cluster.Config.CAData,
		corev1.ServiceAccountNamespaceKey: []byte(namespace),
	})
}

// volumeFiles returns the files of a Secret or ConfigMap volume, by name.
func (r *Release) volumeFiles(ctx context.Context, namespace string, from corev1.Volume) (map[string][]byte, error) {
	core, data := r.cluster.Client.CoreV1(), map[string][]byte{}
	var items []corev1.KeyToPath
	switch {
	case from.Secret != nil:
		secret, err := core.Secrets(namespace).Get(ctx, from.Secret.SecretName, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		data, items = secret.Data, from.Secret.Items
	case from.ConfigMap != nil:
		configMap, err := core.ConfigMaps(namespace).Get(ctx, from.ConfigMap.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		for key, text := range configMap.Data {
			data[key] = []byte(text)
		}
		items = from.ConfigMap.Items
	default:
		return nil, errors.New("cannot mount it outside a pod")
	}
	if items == nil {
		return data, nil
	}
	files := map[string][]byte{}
	for _, item := range items {
		files[item.Path] = data[item.Key]
	}
	return files, nil
}

// writeVolume makes each file a link into ..data, as a kubelet does. That matters
// because Go skips some kinds of link in a folder of certificates.
func writeVolume(root, mountPath string, files map[string][]byte) error {
	const data = "..data"
	dir := filepath.Join(root, mountPath)
	if err := makeReadableDir(filepath.Join(dir, data)); err != nil {
		return err
	}
	for name, content := range files {
		file := filepath.Join(dir, data, name)
		err := errors.Join(
			os.WriteFile(file, content, 0o600),
			os.Chmod(file, 0o644), //nolint:gosec // A volume's default mode, whatever the umask.
			os.Symlink(filepath.Join(data, name), filepath.Join(dir, name)),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

// makeReadableDir is [os.MkdirAll] without the umask. The image's own folders keep their modes.
func makeReadableDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeReadableDir(filepath.Dir(dir)); err != nil {
		return err
	}
	return errors.Join(os.Mkdir(dir, 0o700), os.Chmod(dir, 0o755)) //nolint:gosec // A mount point's mode.
}

// dropOwnerRights leaves the owner of each file only the rights to read and
// execute that everyone has. In its user namespace the replica owns the files,
// whereas in a pod they are root's and the file system is read-only.
func dropOwnerRights(root string) error {
	return filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return err
		}
		everyone := info.Mode() & 0o005
		if path == root { // No layer gives its mode.
			everyone = 0o005
		}
		return os.Chmod(path, everyone<<6|everyone) //nolint:gosec // Nothing else writes to this folder.
	})
}

// makeRemovable gives the owner its rights to the folders back. If that fails, so
// does their removal, which is reported.
func makeRemovable(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return os.Chmod(path, 0o700) //nolint:gosec // A folder needs its execute bit.
	})
}
