package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/restamp/restamp/test/guest"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/release"
	"github.com/restamp/restamp/test/toolbox"
)

const (
	// dirEnv names the run's folder. It is set only inside the network namespace.
	dirEnv = "RESTAMP_NODE_DIR"

	ownNamespace = "restamp-system"
)

// A version is a chart, the image that goes with it, and the program that its users have on their own machine.
type version struct {
	chart, archive, tag, plugin string
	// values are those that only its chart takes.
	values string
}

// suite is what the tests share. TestMain has no other way to hand it to them.
var suite struct {
	*guest.Node
	checkout, last version
}

func TestMain(m *testing.M) {
	var err error
	if dir := os.Getenv(dirEnv); dir == "" {
		err = prepare()
	} else {
		err = run(m, dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "node:", err)
		os.Exit(1)
	}
}

// prepare does all that needs the network, and then starts the tests in a namespace that has none.
func prepare() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if _, err := guest.Prepare(ctx, os.Stderr); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "restamp-node-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	box, err := findVersions(ctx, dir)
	if err != nil {
		return err
	}
	if err := box.Image(ctx, suite.checkout.tag, suite.checkout.archive); err != nil {
		return err
	}
	return guest.Isolate(ctx, dirEnv+"="+dir)
}

// findVersions builds the last release unless that is in the cache.
func findVersions(ctx context.Context, dir string) (*toolbox.Box, error) {
	root, err := toolbox.Root()
	if err != nil {
		return nil, err
	}
	suite.checkout = version{chart: filepath.Join(root, "manifests", "chart"), archive: filepath.Join(dir, "image.tar"), tag: "checkout"}
	suite.checkout.values = "reload.enabled=true,reload.exec=true"
	// make image leaves it there.
	suite.checkout.plugin = filepath.Join(root, "bin", "linux", "amd64", "restamp")

	box, err := toolbox.Open(os.Stderr)
	if err != nil {
		return nil, err
	}
	last, err := box.ProductAt(ctx, release.LastCommit)
	if err != nil {
		return nil, err
	}
	suite.last = version{chart: last.Chart, tag: "last", plugin: last.Binary}
	suite.last.archive, err = box.ImageAt(ctx, release.LastCommit, suite.last.tag)
	return box, err
}

func run(m *testing.M, dir string) (err error) {
	ctx := context.Background()
	if _, err := findVersions(ctx, dir); err != nil {
		return err
	}
	suite.Node, err = guest.Boot(ctx, guest.Options{
		Dir:    filepath.Join(dir, "cluster"),
		Log:    os.Stderr,
		Images: []string{suite.checkout.archive, suite.last.archive},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, suite.Stop()) }()

	fmt.Fprintln(os.Stderr, "Installing restamp")
	if err := install(ctx, suite.checkout); err != nil {
		return fmt.Errorf("%w\n%s", err, diagnosis(ctx, ownNamespace))
	}
	if m.Run() != 0 {
		return errors.New("tests failed")
	}
	return nil
}

// install installs or upgrades restamp, and returns when the API server's calls reach that version.
func install(ctx context.Context, v version) error {
	err := process.Run(suite.Helm(ctx, "upgrade", "--install", "restamp", v.chart,
		"--namespace", ownNamespace, "--create-namespace", "--wait", "--timeout", patience.String(),
		"--set-string", "image.tag="+v.tag,
		// There is no cert-manager, and an emulated CPU can outlast the API server's usual patience.
		"--set", "tls.mode=self-managed,webhook.timeoutSeconds=30,pinning.enabled=true",
		"--set", v.values))
	if err != nil {
		return err
	}
	return await(ctx, func(ctx context.Context) error {
		_, err := v.run(ctx, "doctor")
		return err
	})
}

// run runs a command of restamp's as the administrator, and returns what it printed.
func (v version) run(ctx context.Context, args ...string) (string, error) {
	out, err := process.Command(ctx, v.plugin, append(args, "--kubeconfig", suite.Kubeconfig)...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("restamp %v: %w\n%s", args, err, out)
	}
	return string(out), err
}

// diagnosis is what helps to understand a failure in the namespace.
func diagnosis(ctx context.Context, namespace string) string {
	var all []byte
	for _, args := range [][]string{
		{"get", "pods,events", "--namespace", namespace, "--output", "wide"},
		{"logs", "--namespace", ownNamespace, "--selector", "app.kubernetes.io/name=restamp", "--tail", "30"},
	} {
		out, _ := suite.Kubectl(ctx, args...).CombinedOutput() // An error is part of the output.
		all = append(all, out...)
	}
	console := suite.Console()
	return string(all) + console[max(0, len(console)-4000):]
}
