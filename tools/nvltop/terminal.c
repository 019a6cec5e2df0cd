// SPDX-License-Identifier: GPL-2.0
#include "terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* Long enough for the rest of an arrow key's sequence, short enough to feel instant. */
#define ESCAPE_DELAY_MS 25
/* ncurses turns xterm's mouse reports on by itself, and terminfo has no plain way to end them. */
#define MOUSE_OFF "\033[?1006;1000l"

/* These leave through the main loop, so that sources can log out. */
static const int ending_signals[] = { SIGHUP, SIGINT, SIGTERM };
static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE, SIGUSR1,
				     SIGSEGV, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ, SIGSYS };

static SCREEN *screen;
static sigset_t waiting_mask;
static atomic_int ending_signal;
static atomic_bool suspending;
static struct sigaction earlier_actions[NSIG];

/* Prepared in advance: a signal handler may not call ncurses. */
static struct termios shell_modes;
static char reset_codes[256];

static int real_stderr = -1;
static int held_messages = -1;

bool terminal_interactive(void)
{
	const char *term = getenv("TERM");

	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && term && *term &&
	       strcmp(term, "dumb") != 0;
}

/* A source's messages would tear the screen. A pipe holds them, and drops what does not fit. */
static void hold_messages(void)
{
	int ends[2];

	if (!isatty(STDERR_FILENO) || pipe2(ends, O_NONBLOCK | O_CLOEXEC))
		return;
	real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	held_messages = ends[0];
	dup2(ends[1], STDERR_FILENO);
	close(ends[1]);
}

/* Safe in a signal handler. */
static void release_messages(void)
{
	char buffer[512];
	ssize_t len;

	if (real_stderr < 0)
		return;
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	real_stderr = -1;
	do
		len = read(held_messages, buffer, sizeof(buffer));
	while (len > 0 && write(STDERR_FILENO, buffer, len) == len);
	close(held_messages);
}

static void on_ending_signal(int number)
{
	ending_signal = number;
}

static void on_suspend(int number)
{
	suspending = true;
}

static void on_fatal_signal(int number)
{
	tcsetattr(STDOUT_FILENO, TCSANOW, &shell_modes);
	if (write(STDOUT_FILENO, reset_codes, strlen(reset_codes)) >= 0)
		release_messages();
	sigaction(number, &earlier_actions[number], NULL);
	raise(number);
}

static void catch_signals(const int *numbers, size_t count, void (*handler)(int))
{
	const struct sigaction action = { .sa_handler = handler };

	array_for_each(number, numbers, count)
		sigaction(*number, &action, &earlier_actions[*number]);
}

static const char *capability(const char *name)
{
	const char *codes = tigetstr(name);

	/* Padding such as "$<2>" means something to tputs() alone. */
	return codes && !strstr(codes, "$<") ? codes : "";
}

int terminal_open(bool mouse, struct nvl_error *err)
{
	sigset_t deferred;

	tcgetattr(STDOUT_FILENO, &shell_modes);
	/* ncurses handles only those signals that nobody else does: SIGWINCH remains. */
	catch_signals(ending_signals, ARRAY_SIZE(ending_signals), on_ending_signal);
	/* It would ignore SIGTSTP during each refresh, which discards one that is pending. */
	signal(SIGTSTP, on_suspend);
	signal(SIGPIPE, SIG_IGN);

	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return nvl_fail(err, ENOENT,
				"unknown terminal type \"%s\": try TERM=xterm-256color, or --once",
				getenv("TERM"));
	snprintf(reset_codes, sizeof(reset_codes), "%s%s%s%s%s",
		 mouse && *capability("kmous") ? MOUSE_OFF : "", capability("sgr0"),
		 capability("cnorm"), capability("rmkx"), capability("rmcup"));
	catch_signals(fatal_signals, ARRAY_SIZE(fatal_signals), on_fatal_signal);
	atexit(terminal_close);
	hold_messages();

	/* Taken only inside terminal_wait(), so that none slips in just before it sleeps. */
	sigemptyset(&deferred);
	array_for_each(number, ending_signals, ARRAY_SIZE(ending_signals))
		sigaddset(&deferred, *number);
	sigaddset(&deferred, SIGWINCH);
	sigaddset(&deferred, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &deferred, &waiting_mask);

	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	/* If Ctrl-Z or Ctrl-C emptied a pty's queue, nothing would wake a write that waits on it. */
	noqiflush();
	leaveok(stdscr, true);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	if (mouse) {
		mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
		mouseinterval(0);
	}
	return 0;
}

void terminal_close(void)
{
	if (!screen)
		return;
	endwin();
	screen = NULL;
	release_messages();

	/* From here on, a second Ctrl-C ends a source that is slow to close. */
	array_for_each(number, ending_signals, ARRAY_SIZE(ending_signals))
		signal(*number, SIG_DFL);
	array_for_each(number, fatal_signals, ARRAY_SIZE(fatal_signals))
		sigaction(*number, &earlier_actions[*number], NULL);
	signal(SIGTSTP, SIG_DFL);
	/* A hang-up can come twice, from the terminal and from the shell. */
	signal(SIGHUP, SIG_IGN);
	pthread_sigmask(SIG_SETMASK, &waiting_mask, NULL);
}

void terminal_pass_signal(void)
{
	if (!ending_signal)
		return;
	signal(ending_signal, SIG_DFL);
	raise(ending_signal);
}

/* The refresh takes the terminal back, at whatever size it then has. */
static void suspend(void)
{
	sigset_t deferred;

	flushinp();
	endwin();
	signal(SIGTSTP, SIG_DFL);
	pthread_sigmask(SIG_SETMASK, &waiting_mask, &deferred);
	raise(SIGTSTP);
	pthread_sigmask(SIG_SETMASK, &deferred, NULL);
	signal(SIGTSTP, on_suspend);
	if (!ending_signal)
		refresh();
}

enum terminal_event terminal_wait(int fd, int wake_fd, s64 timeout_ms)
{
	struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
				{ .fd = fd, .events = POLLIN },
				{ .fd = wake_fd, .events = POLLIN } };
	const struct timespec now = {};
	const struct timespec timeout = {
		.tv_sec = timeout_ms / MSEC_PER_SEC,
		.tv_nsec = timeout_ms % MSEC_PER_SEC * NSEC_PER_MSEC,
	};

	/* ppoll() takes no signal while a descriptor is ready, which one may always be. */
	if (ppoll(fds, ARRAY_SIZE(fds), &timeout, &waiting_mask) > 0)
		ppoll(NULL, 0, &now, &waiting_mask);
	if (fds[2].revents)
		eventfd_read(wake_fd, &(eventfd_t){ 0 });
	if (atomic_exchange(&suspending, false))
		suspend();
	if (ending_signal || fds[0].revents & (POLLHUP | POLLERR | POLLNVAL))
		return TERMINAL_END;
	return fds[1].revents ? TERMINAL_DATA : TERMINAL_IDLE;
}

/* A frame sent just as the terminal grew can leave it a scrolling region of the old height. */
static void repaint(void)
{
	if (*capability("csr")) {
		putp(tiparm(capability("csr"), 0, LINES - 1));
		fflush(stdout);
	}
	clearok(curscr, true);
}

int terminal_key(void)
{
	int key, next;

	/* The sequence of a key that terminfo lacks must not pass for Esc and a few commands. */
	while ((key = getch()) == KEY_ESCAPE) {
		next = getch();
		if (next != '[' && next != 'O') {
			if (next != ERR)
				ungetch(next);
			break;
		}
		do
			next = getch();
		while (next >= ' ' && next < '@');
	}
	if (key != KEY_RESIZE && key != KEY_CONTROL('l'))
		return key;
	repaint();
	return KEY_RESIZE;
}
