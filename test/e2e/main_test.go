package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"sync"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/release"
)

// parallelism replaces the default of one test per core, since these tests mostly wait.
const parallelism = 24

// suite is what the tests share. TestMain has no other way to hand it to them.
var suite environment

type environment struct {
	profile profile
	binary  string
	cluster *cluster.Cluster
	dynamic dynamic.Interface
	shared  *release.Release
	replica *release.Replica

	// stripped holds the users whose rights a test took away.
	stripped sync.Map
	// downgraded holds the users of the releases that went back to a chart which has no token.
	downgraded sync.Map
	// pinning holds the users that may create copies.
	pinning sync.Map
	// apps answer the calls to pods.
	apps appsByNamespace
}

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// Set before the command line is parsed, so that -parallel still wins.
	if err := flag.Set("test.parallel", strconv.Itoa(parallelism)); err != nil {
		return err
	}
	ctx := context.Background()
	if suite.profile, err = profileNamed(os.Getenv("RESTAMP_E2E_PROFILE")); err != nil {
		return err
	}
	if suite.binary, err = release.Build(ctx, raceEnabled()); err != nil {
		return err
	}
	// The suite is short of CPU, and not of memory.
	if suite.cluster, err = cluster.Start(ctx, cluster.Options{Log: os.Stderr, Env: []string{"GOGC=400"}}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, suite.cluster.Stop()) }()

	stopStreams, err := suite.cluster.ServeStreams(ctx, &suite.apps)
	defer stopStreams()
	if err != nil {
		return err
	}

	config := rest.CopyConfig(suite.cluster.Config)
	config.QPS = -1
	config.WarningHandlerWithContext = warningCollector{}
	if suite.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return err
	}

	options := profileOptions(releasePrefix, fmt.Sprintf("workloadSelector: %q", "!"+privateLabel))
	if suite.shared, err = release.Install(ctx, suite.cluster, options); err != nil {
		return err
	}
	// A data race in restamp shows as an error here.
	defer func() { err = errors.Join(err, suite.shared.Close()) }()
	if suite.replica, err = suite.shared.Start(ctx); err != nil {
		return err
	}

	if m.Run() != 0 {
		err = errors.New("tests failed")
	}
	return errors.Join(err, checkAuditLog())
}
