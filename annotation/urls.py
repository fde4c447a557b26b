from django.urls import include, path

from annotation.api import views as api
from annotation.chat import api as chat
from annotation.norming import api as norming
from annotation.pages import views

assignment = [
    path("", api.OneAssignment.as_view()),
    path("lease/", api.Lease.as_view()),
    path("draft/", api.Draft.as_view()),
    path("rating/", api.Submission.as_view()),
    path("skip/", api.Skip.as_view()),
    path("next/", api.HeldItem.as_view()),
    path("next/flag/", api.HeldItemFlag.as_view()),
    path("cancel-correction/", api.CancelledCorrection.as_view()),
]
norming_item = [
    path("", norming.OneItem.as_view()),
    path("draft/", norming.Draft.as_view()),
    path("rating/", norming.Submission.as_view()),
    path("skip/", norming.Skip.as_view()),
]

urlpatterns = [
    path("enter/<str:key>/", views.enter, name="enter"),
    path("rate/<str:token>/", views.rate, name="rate"),
    path("rate/<str:token>/norming/", views.norming, name="rate-norming"),
    path("rate/<str:token>/withdraw/", views.withdraw, name="withdraw"),
    path("api/v1/studies/<slug:study>/assignments/", api.NextAssignment.as_view()),
    path("api/v1/assignments/", api.NextAssignment.as_view()),
    path("api/v1/assignments/<uuid:assignment_id>/", include(assignment)),
    path("api/v1/progress/", api.OwnProgress.as_view()),
    path("api/v1/chat/", chat.OwnChat.as_view()),
    path("api/v1/chat/stop/", chat.ChatStop.as_view()),
    path("api/v1/chat/<int:step>/", chat.ChatStep.as_view()),
    path("api/v1/chat/<int:step>/draft/", chat.ChatDraft.as_view()),
    path("api/v1/norming/", norming.LatestNorming.as_view()),
    path("api/v1/norming/<int:norming>/time/", norming.Time.as_view()),
    path("api/v1/norming/<int:norming>/items/<int:item>/", include(norming_item)),
]
