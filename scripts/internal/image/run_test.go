//go:build integration && linux

package main

import (
	"bufio"
	"bytes"
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// container is an unpacked image. It shares the machine's network.
type container struct {
	t      *testing.T
	root   string
	config v1.Config
}

// command runs the entrypoint as the image's user, with the unpacked image as its root.
// That user is the only one in its namespace, so it owns every file. TestTheUserCanWriteOnlyItsOwnFolders checks the owners.
func (c container) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.t.Context(), c.config.Entrypoint[0], args...)
	cmd.Env, cmd.Dir = c.config.Env, c.config.WorkingDir
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Chroot: c.root,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getgid(), Size: 1}},
	}
	return cmd
}

func (c container) exec(args ...string) (stdout, stderr string) {
	c.t.Helper()
	cmd := c.command(args...)
	var said bytes.Buffer
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("topk %s: %v\n%s", args[0], err, &said)
	}
	return strings.TrimSpace(string(out)), said.String()
}

// serve runs the default command on loopback, and returns its URL.
func (c container) serve() (server *exec.Cmd, url string) {
	args := slices.Clone(c.config.Cmd)
	args[slices.Index(args, ":8080")] = "127.0.0.1:0"
	server = c.command(args...)
	log := bufio.NewScanner(must(server.StderrPipe()))
	if err := server.Start(); err != nil {
		c.t.Fatalf("%v (the test needs user namespaces; unshare -Ur true shows whether they are allowed)", err)
	}
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for log.Scan() {
		c.t.Log(log.Text())
		if url := address.FindString(log.Text()); url != "" {
			return server, url
		}
	}
	c.t.Fatalf("the server ended: %v", server.Wait())
	return nil, ""
}

func TestIntegrationTheImageServes(t *testing.T) {
	out := t.TempDir()
	dist := exec.Command("../../dist", "image")
	dist.Env = append(os.Environ(), "DIST="+out, "PLATFORMS=linux/"+runtime.GOARCH, "VERSION=v9.9.9")
	if said, err := dist.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	image := load(out, runtime.GOARCH)
	root, _ := unpack(t, mutate.Extract(image))
	c := container{t: t, root: root, config: must(image.ConfigFile()).Config}
	for _, module := range must(buildinfo.ReadFile(filepath.Join(root, c.config.Entrypoint[0]))).Deps {
		if strings.Contains(module.Path, "containerregistry") || strings.Contains(module.Path, "x509roots") {
			t.Errorf("the command links %s, which only the image's builder needs", module.Path)
		}
	}
	if version, _ := c.exec("version"); !strings.Contains(version, "v9.9.9") {
		t.Errorf("the version is %s", version)
	}

	server, url := c.serve()
	key, _ := c.exec("keys", "create", "me", "--scope", "admin", "--data", dataDir)
	c.config.Env = append(c.config.Env, "TOPK_URL="+url, "TOPK_KEY="+key)
	check(t, os.WriteFile(filepath.Join(root, "tmp", "orders.csv"), []byte("item_id,weight\ntea,2\ntea,3\n"), 0o600))
	if _, said := c.exec("send", "/tmp/orders.csv", "--tz", "Asia/Kolkata"); strings.Contains(said, "cannot be resumed") {
		t.Errorf("send has no cache folder: %s", said)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		list, _ := c.exec("top", "--csv")
		if strings.Contains(list, "1,tea,5,5") {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("the list is %s", list)
		}
	}
	c.exec("doctor", "--data", dataDir)
	check(t, server.Process.Signal(syscall.SIGTERM))
	check(t, server.Wait())
}
