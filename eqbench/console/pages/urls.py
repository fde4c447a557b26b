from django.contrib.auth import views as auth
from django.urls import include, path

from eqbench.console.pages import accounts, gold, items, preview, raters, results, runs, studies, team

study = [
    path("", results.report, name="study"),
    path("export/<slug:what>.<slug:file_format>", results.export, name="export"),
    path("report.<slug:file_format>", results.report_file, name="report"),
    path("prompt/", runs.prompt, name="prompt"),
    path("leaderboard/", results.leaderboard, name="leaderboard"),
    path("plan/", results.plan, name="plan"),
    path("overview/", studies.overview, name="overview"),
    path("items/", items.items, name="items"),
    path("items/<int:number>/", items.item, name="item"),
    path("upload/", items.upload, name="upload"),
    path("preview/", preview.preview, name="preview"),
    path("runs/", runs.runs, name="runs"),
    path("setup/", studies.setup, name="setup"),
    path("raters/", raters.raters, name="raters"),
    path("raters/<int:number>/", raters.rater, name="rater"),
    path("pay/", raters.pay, name="pay"),
    path("pay/<slug:what>.txt", raters.payment_list, name="payment-list"),
    path("gold/", gold.gold, name="gold"),
    path("releases/", gold.releases, name="releases"),
    path("releases/<int:number>.zip", gold.release, name="release"),
    path("cases/", gold.referrals, name="referrals"),
    path("cases/<int:number>/", gold.referral, name="referral"),
    path("team/", team.team, name="team"),
    path("log/", team.log, name="log"),
]
_ACCOUNT = {"template_name": "console/account.html", "success_url": "/"}

urlpatterns = [
    path("", studies.studies, name="studies"),
    path("new/", studies.new_study, name="new-study"),
    path("models/", team.settings_file, {"name": "models"}, name="models"),
    path("profiles/", results.profiles, name="profiles"),
    path("profiles/setup/", team.settings_file, {"name": "profiles"}, name="profile-setup"),
    path("tokens/", accounts.tokens, name="tokens"),
    path("sign-in/", auth.LoginView.as_view(template_name="console/sign_in.html"), name="sign-in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path(
        "password/",
        auth.PasswordChangeView.as_view(**_ACCOUNT, title="Change your password", extra_context={"validlink": True}),
        name="password",
    ),
    path(
        "welcome/<uidb64>/<token>/",
        auth.PasswordResetConfirmView.as_view(
            **_ACCOUNT, title="Choose a password", post_reset_login=True, post_reset_login_backend=accounts.BACKEND
        ),
        name="welcome",
    ),
    path("first-account/<str:token>/", accounts.first_account, name="first-account"),
    path("studies/<slug:name>/", include(study)),
    path("healthz", accounts.health),
]
