package e2e

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/restamp/restamp/test/release"
)

const (
	defaultSettle = 300 * time.Millisecond
	// releasePrefix starts the name and namespace of every release.
	releasePrefix = "restamp"
	// privateLabel hides a workload from the shared release. Its value names a private one.
	privateLabel = "example.com/private"
	keySecret    = "restamp-key"
)

// profileOptions configures a release for the profile under test. scope is a line of its values.
func profileOptions(name, scope string) release.Options {
	return releaseOptions(name, scope+"\n"+modes(suite.profile.mode))
}

// modes is the line of values that switches these ways of opting in on.
func modes(names ...string) string { return "optIn: [" + strings.Join(names, ", ") + "]" }

// releaseOptions leaves the ways of opting in to the lines of values in scope.
func releaseOptions(name, scope string) release.Options {
	return release.Options{
		Name:      name,
		Namespace: name,
		Binary:    suite.binary,
		// The API server's patience is at its maximum, so that a busy machine skips no webhook call.
		Values: fmt.Sprintf("configSelector: %q\nsettle: %v\nminInterval: 0\nmaxRollouts: 0\nlogLevel: debug\nwebhook: {timeoutSeconds: 30}\n%s\n",
			suite.profile.configSelector, defaultSettle, scope),
	}
}

// raceEnabled tells whether the tests were built with -race, so that restamp can be too.
func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// A privateRelease serves one namespace, so its test is free to stop or break it.
type privateRelease struct {
	*release.Release
	ns *namespace
	// replicas are all that it has run, the current one last.
	replicas []*release.Replica
}

// privateRelease takes the namespace's future workloads from the shared release. It installs nothing.
func (ns *namespace) privateRelease() *privateRelease {
	ns.private = &privateRelease{ns: ns}
	return ns.private
}

func (p *privateRelease) name() string { return releasePrefix + "-" + p.ns.name }

// install installs the chart and starts a replica with the extra arguments.
func (p *privateRelease) install(args ...string) *privateRelease {
	p.ns.t.Helper()
	options := profileOptions(p.name(), listed("namespaces", p.ns))
	options.Args = args
	p.deploy(options).start()
	return p
}

// options configures the release with these lines of values. A test that
// chooses its own is about those, and not about the profile.
func (p *privateRelease) options(values ...string) release.Options {
	p.ns.t.Helper()
	defaultProfileOnly(p.ns.t)
	return releaseOptions(p.name(), strings.Join(values, "\n"))
}

// listed is the line of values that sets key to the namespaces.
func listed(key string, namespaces ...*namespace) string {
	var names []string
	for _, ns := range namespaces {
		names = append(names, ns.name)
	}
	return key + ": [" + strings.Join(names, ", ") + "]"
}

// deploy installs the chart, and starts no replica.
func (p *privateRelease) deploy(options release.Options) *privateRelease {
	t := p.ns.t
	t.Helper()
	installed, err := release.Install(t.Context(), suite.cluster, options)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(installed.Close(), installed.Retire(context.WithoutCancel(t.Context())))) })
	p.Release = installed
	return p
}

func (p *privateRelease) start() {
	p.ns.t.Helper()
	replica, err := p.Start(p.ns.t.Context())
	must(p.ns.t, err)
	p.replicas = append(p.replicas, replica)
}

func (p *privateRelease) replica() *release.Replica { return p.replicas[len(p.replicas)-1] }

// whileDown stops restamp, which must exit cleanly, and starts it again after the steps.
func (p *privateRelease) whileDown(steps func()) {
	p.ns.t.Helper()
	must(p.ns.t, p.replica().Stop())
	steps()
	p.start()
}

func (p *privateRelease) restart() {
	p.ns.t.Helper()
	p.whileDown(func() {})
}

// whileUnreachable keeps the API server from the webhook during the steps. The watcher runs on.
func (p *privateRelease) whileUnreachable(steps func()) {
	p.Disconnect()
	defer p.Reconnect()
	steps()
}

func (p *privateRelease) loseKey() {
	p.ns.t.Helper()
	must(p.ns.t, p.secrets().Delete(p.ns.t.Context(), keySecret, metav1.DeleteOptions{}))
}

// adoptKey replaces the release's key with the shared release's, as restoring a backup would.
func (p *privateRelease) adoptKey() {
	t := p.ns.t
	t.Helper()
	other, err := suite.cluster.Client.CoreV1().Secrets(releasePrefix).Get(t.Context(), keySecret, metav1.GetOptions{})
	must(t, err)
	_, err = p.secrets().Update(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: keySecret}, Data: other.Data}, metav1.UpdateOptions{})
	must(t, err)
}

func (p *privateRelease) secrets() corev1client.SecretInterface {
	return suite.cluster.Client.CoreV1().Secrets(p.name())
}

// whileUnauthorized takes away the release's rights in the namespace during the steps.
func (p *privateRelease) whileUnauthorized(steps func()) {
	t, bindings := p.ns.t, suite.cluster.Client.RbacV1().RoleBindings(p.ns.name)
	t.Helper()
	suite.stripped.Store(p.User(), true)
	binding, err := bindings.Get(t.Context(), p.name(), metav1.GetOptions{})
	must(t, err)
	must(t, bindings.Delete(t.Context(), binding.Name, metav1.DeleteOptions{}))
	p.awaitAccess(false)

	steps()

	binding.ResourceVersion, binding.UID = "", ""
	_, err = bindings.Create(t.Context(), binding, metav1.CreateOptions{})
	must(t, err)
	p.awaitAccess(true)
}

func (p *privateRelease) awaitAccess(want bool) {
	t := p.ns.t
	t.Helper()
	eventually(t, func() error {
		// It answers by its exit status.
		err := suite.cluster.Kubectl(t.Context(), "auth", "can-i", "get", "secrets", "--namespace", p.ns.name, "--as", p.User()).Run()
		if got := err == nil; got != want {
			return fmt.Errorf("%s may read Secrets: %t, want %t", p.User(), got, want)
		}
		return nil
	})
}

func (p *privateRelease) logs() string {
	var all strings.Builder
	for _, replica := range p.replicas {
		all.WriteString(replica.Logs())
	}
	return all.String()
}
