package packaging_test

import (
	"path/filepath"
	"testing"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/release"
)

// rollsAWorkload runs the binary in a release that has the namespace to itself.
func rollsAWorkload(t *testing.T, c *cluster.Cluster, namespace, binary string) {
	kubectl := kubectlIn(t, c, namespace)
	kubectl("create", "namespace", namespace)
	r, err := release.Install(t.Context(), c, release.Options{
		Name: "restamp-" + namespace, Binary: binary, Set: []string{"namespaces=" + namespace, "settle=0"},
	})
	check(t, err)
	defer func() { check(t, r.Close()) }()

	// The replica inherits the working directory, which must not be the checkout.
	app, err := filepath.Abs("testdata/app.yaml")
	check(t, err)
	t.Chdir(t.TempDir())
	_, err = r.Start(t.Context())
	check(t, err)
	rollApp(kubectl, app)
}

// kubectlIn returns a function that runs kubectl in the namespace, and fails the test if it fails.
func kubectlIn(t *testing.T, c *cluster.Cluster, namespace string) func(args ...string) {
	return func(args ...string) {
		t.Helper()
		check(t, process.Run(c.Kubectl(t.Context(), append(args, "--namespace", namespace)...)))
	}
}

// rollApp applies the app's manifest, changes its Secret, and waits for the rollout.
func rollApp(kubectl func(args ...string), app string) {
	kubectl("apply", "--filename", app)
	kubectl("rollout", "status", "deployment/api", "--timeout=2m")
	kubectl("patch", "secret/db", "--patch", `{"stringData": {"PASSWORD": "new"}}`)
	kubectl("wait", "deployment/api", "--timeout=2m", `--for=jsonpath={.metadata.annotations.deployment\.kubernetes\.io/revision}=2`)
	kubectl("rollout", "status", "deployment/api", "--timeout=2m")
}
