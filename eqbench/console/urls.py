from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from eqbench.console import prompt_page, views

urlpatterns = [
    path("", views.studies, name="studies"),
    path("sign-in/", LoginView.as_view(template_name="console/sign_in.html"), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("studies/<slug:name>/", views.study, name="study"),
    path("studies/<slug:name>/export/<slug:what>.<slug:file_format>", views.export, name="export"),
    path("studies/<slug:name>/report.<slug:file_format>", views.report, name="report"),
    path("studies/<slug:name>/prompt/", prompt_page.prompt, name="prompt"),
    path("healthz", views.health),
]
