package node

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/restamp/restamp/test/guest"
)

// A folder is the three files of an app, and the way in which kubectl applies them.
type folder struct {
	reversed, serverSide bool
}

// apply gives both sources the value, with one run of kubectl.
func (f folder) apply(ns *namespace, value, imageName string) *app {
	ns.t.Helper()
	web := deployment("web", volume("flags", ""), password("db"), image(imageName))
	dir := ns.t.TempDir()
	write := func(name string, manifest any) string {
		text, err := json.Marshal(manifest)
		must(ns.t, err)
		must(ns.t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
		return "--filename=" + filepath.Join(dir, name)
	}
	files := []string{
		write("configmap.yaml", corev1apply.ConfigMap("flags", ns.name).WithLabels(watched()).WithData(values{"colour": value})),
		write("deployment.yaml", web),
		write("secret.yaml", corev1apply.Secret("db", ns.name).WithLabels(watched()).WithStringData(values{"password": value})),
	}

	args := []string{"apply", "--filename=" + dir}
	if f.reversed {
		slices.Reverse(files)
		args = append([]string{"apply"}, files...)
	}
	if f.serverSide {
		args = append(args, "--server-side")
	}
	ns.kubectl(args...)
	return &app{ns, web}
}

// In either order, one source is written after the Deployment.
func TestFolderMakesOneRevision(t *testing.T) {
	t.Parallel()
	has := func(value string) values { return values{"/config/flags/colour": value, "APP_PASSWORD": value} }
	for name, f := range map[string]folder{
		"client-side":            {},
		"client-side in reverse": {reversed: true},
		"server-side":            {serverSide: true},
		"server-side in reverse": {serverSide: true, reversed: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := newNamespace(t)
			web := f.apply(ns, "first", guest.BusyBoxImage)
			web.wantCurrent(has("first"))
			web.wantRevisions(1)

			f.apply(ns, "second", guest.NextBusyBoxImage)
			web.wantCurrent(has("second"))
			web.wantRevisions(2)

			// Only a server-side apply starts a rollout for config alone.
			if f.serverSide {
				f.apply(ns, "third", guest.NextBusyBoxImage)
				web.wantCurrent(has("third"))
				web.wantRevisions(3)
			}
		})
	}
}
