"""Django settings. `docs/reference/settings.md` lists the environment variables."""

import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import rest_framework
from csp.constants import NONE, SELF

from eqbench import environment, paths

HOME = paths.home()
SECRET_KEY = environment.secret_key(HOME)
DEBUG = environment.flag("EQBENCH_DEBUG")
DATABASES = {"default": environment.database(HOME)}
REDIS_URL = environment.redis_url()
JOB_HANDLERS = {
    "report": "eqbench.reports.study_report.refresh_report",
    "tuning report": "eqbench.reports.study_report.refresh_tuning_report",
    "leaderboard": "eqbench.reports.leaderboard.study.refresh_leaderboard",
    "other group": "eqbench.reports.other_groups.refresh",
    "rounds": "eqbench.reports.rounds.study.refresh_comparisons",
    "cards": "eqbench.console.queries.study_cards.refresh_cards",
    "card scores": "eqbench.console.queries.card_scores.refresh_scores",
    "progress": "eqbench.reports.progress.refresh_progress",
    "release": "eqbench.reports.releases.lifecycle.write_release",
    "median labels": "eqbench.reports.gold.table.refresh_median",
    "mean labels": "eqbench.reports.gold.table.refresh_mean",
    "weighted labels": "eqbench.reports.gold.table.refresh_weighted",
    "monitor": "eqbench.console.queries.monitoring.refresh_monitor",
    "pilot": "eqbench.console.queries.planner.refresh_pilot",
    "index": "eqbench.console.indexing.build_index",
    "delete study": "eqbench.console.actions.deleting.finish_deleting",
    "run": "judging.runs.job.execute_run",
    "reply": "annotation.chat.replies.write_reply",
    "forget chat": "annotation.chat.steps.forget_unfinished",
}
WAITING_JOBS = {"reply"}
COMPUTING_JOBS = {
    *("report", "tuning report", "leaderboard", "other group", "rounds", "cards", "card scores", "monitor", "pilot"),
    *("median labels", "mean labels", "weighted labels"),
}
PROLIFIC_KEYS_URL = os.environ.get("EQBENCH_PROLIFIC_KEYS_URL", "https://api.prolific.com/.well-known/study/jwks.json")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
# For the rater's API. Django would not find these, since DRF is not an installed app.
LOCALE_PATHS = [Path(rest_framework.__file__).parent / "locale"]

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
PUBLIC_URL = os.environ.get("EQBENCH_URL", "")
if PUBLIC_URL:
    PUBLIC_URL = environment.origin(PUBLIC_URL, "EQBENCH_URL")
    ALLOWED_HOSTS.append(str(urlsplit(PUBLIC_URL).hostname))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST, SECURE_REDIRECT_EXEMPT = urlsplit(PUBLIC_URL).netloc, ["^healthz$"]
    SECURE_HSTS_SECONDS, SECURE_HSTS_INCLUDE_SUBDOMAINS = 365 * 24 * 3600, True
# Cookies are shared by all ports of a host, so the default names would clash with other Django sites.
SESSION_COOKIE_NAME = "eqbench_session"
CSRF_COOKIE_NAME = "eqbench_csrf"
CSRF_FAILURE_VIEW = "eqbench.console.pages.unsent.csrf_failure"

INSTALLED_APPS = [
    "eqbench.console",
    "annotation",
    "annotation.chat",
    "annotation.norming",
    "judging",
    "eqbench.reports",
    "eqbench.studies",
    "eqbench.jobs",
    "eqbench.llm",
    "axes",
    "drf_spectacular_sidecar",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "eqbench.web.compression.CompressionMiddleware",
    "eqbench.web.shortcut.QueueShortcutMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "axes.middleware.AxesMiddleware",
    "eqbench.web.errors.OutageMiddleware",
]
ROOT_URLCONF = "eqbench.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [paths.TEMPLATES],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["eqbench.console.pages.tags"],
        },
    }
]

# Served from where they are installed, so there is no collectstatic step.
STATIC_URL = "/static/"
STATICFILES_DIRS = [Path(__file__).parent / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 0

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}

LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "studies"
AUTH_PASSWORD_VALIDATORS = [{"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"}]
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
# By name alone: behind a proxy everyone has one address, and a guesser can have many.
AXES_LOCKOUT_PARAMETERS = ["username"]
# The second asks for the browsers' preload list, which is for a domain's owner to join, and hard to leave.
SILENCED_SYSTEM_CHECKS = ["axes.W006", "security.W021"]
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_VERBOSE = False
AXES_LOCKOUT_TEMPLATE = "console/locked_out.html"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["eqbench.web.api.BoundedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_THROTTLE_CLASSES": ["eqbench.web.api.TokenThrottle"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "eqbench.web.errors.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "eqbench",
    "DESCRIPTION": (
        "## Requests\n"
        "Send `Authorization: Bearer TOKEN`, with one of [your tokens](/tokens/). Bodies are JSON, or a multipart form "
        "where there is a file. An error has a `detail` that says why, and a list comes in pages. A rater's operations "
        "take the token in their link."
    ),
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "COMPONENT_SPLIT_PATCH": False,
    "POSTPROCESSING_HOOKS": [],
    "SORT_OPERATIONS": False,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}
# Counts of requests. In each process's memory, so that rating depends on no other server.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 20_000}}}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "eqbench.logs.Discreet", "format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": []}, "waitress.queue": {"level": "ERROR"}, "axes": {"level": "ERROR"}},
}
