//go:build integration

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/topk/topk/shared/internal/test/testkit/terminal"
)

func TestIntegrationSyslogNG(t *testing.T) {
	t.Parallel()
	s := newShell(t, built)
	s.Write("topk.yaml", "boards: {programs: {}}")
	key := s.newKey()
	s.Serve("topk serve --config topk.yaml")
	s.Write("syslog-ng.conf", fmt.Sprintf("@version: current\nsource s_src { file(%q keep-hostname(yes) follow-freq(0.1)); };\n%s",
		filepath.Join(s.Dir, "messages"), s.Local(snippet(t, "docs/how-to/shippers.md", "destination d_topk"))))

	// A batch that is wholly rejected must not hold up those after it.
	s.Write("messages", "<13>2001-01-01T00:00:00Z web old: past max_age\n")
	args := []string{"--foreground", "--stderr", "--no-caps", "--cfgfile", "syslog-ng.conf"}
	for _, file := range []string{"persist-file", "pidfile", "control"} {
		args = append(args, "--"+file, "./"+file)
	}
	if modules, _ := filepath.Glob(filepath.Join(debian, "usr/lib/syslog-ng/*/libhttp.so")); len(modules) > 0 {
		args = append(args, "--module-path", filepath.Dir(modules[0]))
	}
	s.daemon("usr/sbin/syslog-ng", args...)
	terminal.Eventually(t, func() error {
		_, err := s.Try("topk status --json | grep timestamp_too_old")
		return err
	})

	// The first message fills several batches that differ only in their ids.
	now := time.Now().UTC().Format(time.RFC3339)
	s.Write("more", strings.Repeat("<13>"+now+" web sshd[7]: Invalid user\n", 3500)+strings.Repeat("<13>"+now+` db crön: ran "x"`+"\n", 20))
	s.Run("cat more >> messages")
	s.lists("board=programs", key, map[string]int{"sshd": 3500, "crön": 20})
	s.lists("board=programs&group=db", key, map[string]int{"crön": 20})
}
