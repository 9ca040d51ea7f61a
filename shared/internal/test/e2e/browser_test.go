//go:build integration

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"

	"github.com/topk/topk/shared/internal/test/testkit/terminal"
)

// startBrowser runs headless Chromium until the test ends.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU,
		chromedp.StartTimeout(terminal.Patience), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("lang", "en-US"), chromedp.Flag("hide-scrollbars", true), chromedp.Env("TZ=Europe/Berlin", "LANGUAGE=en_US"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	browser, quit := chromedp.NewContext(allocator)
	t.Cleanup(func() { quit(); release() })
	must(t, chromedp.Do(browser))
	return browser
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{os.Getenv("TOPK_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("Chromium is missing; run scripts/setup/chromium.sh")
	return ""
}

// tab is one page. It fails its test on an exception, a breach of the page's policy or a request outside its sites.
type tab struct {
	t    *testing.T
	ctx  context.Context
	site string
}

// openTab visits a page of a site. The page may also load from the other sites.
func openTab(t *testing.T, browser context.Context, site, query string, others ...string) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	p := &tab{t: t, ctx: ctx, site: site}
	var watchers sync.WaitGroup
	t.Cleanup(func() { closeTab(); watchers.Wait() })
	must(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	watchers.Go(func() {
		for m, err := range messages {
			// The network source logs each 4xx and 5xx, which some tests cause.
			if err == nil && (m.IsException() || m.Type == chromedp.ConsoleError && m.Source != "network") {
				t.Errorf("console: %s", m)
			}
		}
	})
	requests := chromedp.Events(ctx, network.RequestWillBeSent)
	watchers.Go(func() {
		for e, err := range requests {
			if err != nil {
				continue
			}
			within := func(site string) bool { return strings.HasPrefix(e.Request.URL, site+"/") }
			// Chromium draws the icon of a date field from a data: URL.
			if !within(site) && !slices.ContainsFunc(others, within) && !strings.HasPrefix(e.Request.URL, "data:") {
				t.Errorf("outside request: %s", e.Request.URL)
			}
		}
	})
	// Tests run side by side, and a tab in the background would stop polling.
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	must(t, err)
	p.look(1280, 900, "light")
	p.visit(query)
	return p
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, terminal.Patience)
	defer cancel()
	must(p.t, chromedp.Do(ctx, steps...))
}

func (p *tab) visit(query string) { p.t.Helper(); p.do(chromedp.Navigate(p.site + "/" + query)) }
func (p *tab) press(keys string)  { p.t.Helper(); p.do(chromedp.KeyEvent(keys)) }
func (p *tab) focus(css string)   { p.t.Helper(); p.do(chromedp.Focus(chromedp.CSS(css))) }

// click tries again if the page redraws between finding the element and clicking it.
func (p *tab) click(css string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, terminal.Patience)
	defer cancel()
	terminal.Eventually(p.t, func() error { return chromedp.Do(ctx, chromedp.Click(chromedp.CSS(css))) })
}

// choose picks the option of a menu whose text starts as given.
func (p *tab) choose(css, text string) {
	p.t.Helper()
	p.holds(fmt.Sprintf(`((menu, text) => {
		const option = [...menu?.options ?? []].find(o => o.text.startsWith(text));
		if (option) { menu.focus(); option.selected = true; menu.dispatchEvent(new Event("change", {bubbles: true})); }
		return option;
	})(document.querySelector(%q), %q)`, css, text))
}

// set fills in a field, as its picker would.
func (p *tab) set(css, value string) {
	p.t.Helper()
	p.do(chromedp.SetValue(chromedp.CSS(css), value))
}

func (p *tab) hasValue(css, value string) {
	p.t.Helper()
	p.holds(fmt.Sprintf(`document.querySelector(%q)?.value === %q`, css, value))
}

func (p *tab) back() { p.t.Helper(); p.holds(`(history.back(), true)`) }

// look sets the screen. Rows do not slide, so a click lands on the row it aims at.
func (p *tab) look(width, height int64, scheme string) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
	must(p.t, err)
}

func eval[T any](p *tab, script string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](script))
	must(p.t, err)
	return value
}

// texts reads the matching elements that are displayed. Their thin and no-break spaces become plain ones.
func (p *tab) texts(css string) []string {
	p.t.Helper()
	return eval[[]string](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent.replace(/[\u00a0\u2009\u202f]/g, " "))`, css))
}

// shows waits for exactly these texts.
func (p *tab) shows(css string, want ...string) {
	p.t.Helper()
	terminal.Eventually(p.t, func() error {
		if diff := cmp.Diff(append([]string{}, want...), p.texts(css)); diff != "" {
			return fmt.Errorf("%s (-want +got):\n%s", css, diff)
		}
		return nil
	})
}

// says waits for the matching elements' text to match a pattern.
func (p *tab) says(css, pattern string) {
	p.t.Helper()
	terminal.Eventually(p.t, func() error {
		if got := strings.Join(p.texts(css), "\n"); !regexp.MustCompile(pattern).MatchString(got) {
			return fmt.Errorf("%s says %q, want %s", css, got, pattern)
		}
		return nil
	})
}

// holds waits for a JavaScript condition.
func (p *tab) holds(condition string) {
	p.t.Helper()
	terminal.Eventually(p.t, func() error {
		if !eval[bool](p, "Boolean("+condition+")") {
			return fmt.Errorf("never true: %s\n%s", condition, eval[string](p, `location.href + "\n" + document.body.innerText.replace(/(\n\w+\/\S+)+/, "")`))
		}
		return nil
	})
}

func (p *tab) hasInURL(name, value string) {
	p.t.Helper()
	p.holds(fmt.Sprintf(`(new URLSearchParams(location.search).get(%q) ?? "") === %q`, name, value))
}

// shoot saves the page in the folder that TOPK_SCREENSHOTS names, if any.
func (p *tab) shoot(name string) {
	p.t.Helper()
	if dir := os.Getenv("TOPK_SCREENSHOTS"); dir != "" {
		png, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		must(p.t, err)
		must(p.t, os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600))
	}
}
