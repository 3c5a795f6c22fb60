#include "core/space/text/stop_words.h"

#include <algorithm>
#include <array>

namespace nearwell {
namespace {

struct StopWordList {
  std::string_view language;
  std::string_view words;
};

// An apostrophe separates words, so the lists have the parts of contractions.
constexpr auto kStopWordLists = std::to_array<StopWordList>({
    {"danish",
     "af alle at blev bliver de dem den denne der deres det dette dig din disse du efter eller "
     "en end er et for fra ham han hans har havde have hende hendes hos hun hvad hvis hvor i "
     "ikke jeg kan man med men mig min mod når og også om op os over på sig sin skal som så "
     "til ud under var ved vi vil være været"},
    {"dutch",
     "aan al als bij dan dat de deze die dit door een en er haar had heb hebben heeft hem het "
     "hij hoe hun ik in is je kan maar me met mij mijn naar niet nog nu of om omdat ons ook op "
     "over te tot u uit van voor waar was wat we werd wie wij worden wordt zal ze zich zij "
     "zijn zo zou"},
    {"english",
     "a about above after again against all also am an and any are aren as at be because been "
     "before being below between both but by can cannot could couldn did didn do does doesn "
     "doing don during each few for from further had hadn has hasn have haven having he her "
     "here hers herself him himself his how i if in into is isn it its itself ll me more most "
     "my myself no nor not of off on once only or other our ours ourselves out over own re s "
     "same shall she should shouldn so some such t than that the their theirs them themselves "
     "then there these they this those through to too under until up upon ve very was wasn we "
     "were weren what when where whether which while who whom whose why will with would wouldn "
     "you your yours yourself yourselves"},
    {"finnish",
     "ei että he hän hänen ja jo joka jos jotka kanssa koska kuin kun me mikä minä mitä mutta "
     "myös ne niin nyt nämä ole olen oli olisi olivat olla ollut on ovat se sekä sen siitä "
     "sinä sitä tai te tämä tämän vaan vai vaikka"},
    {"french",
     "à a ai au aux avait avec avez avoir avons c ce cela ces cet cette d dans de des dont du "
     "elle elles en es est et étaient était été êtes être eu eux il ils j je l la le les leur "
     "leurs lui m ma mais me mes moi mon n ne ni nos notre nous on ont ou où par pas pour qu "
     "que qui s sa sans se sera ses si soit sommes son sont suis sur t ta te tes toi ton tu un "
     "une vos votre vous y"},
    {"german",
     "aber alle als also am an auch auf aus bei bin bis bist da dann das dass dein dem den "
     "denn der des dich die dies diese diesem diesen dieser dieses dir doch du durch ein eine "
     "einem einen einer eines er es euch für haben hat hatte ich ihm ihn ihnen ihr ihre im in "
     "ist kann kein keine man mein mich mir mit nach nicht noch nur ob oder ohne sein seine "
     "sich sie sind so über um und uns unter vom von vor war waren was weil wenn wer werden "
     "wie wir wird wo wurde zu zum zur"},
    {"italian",
     "a ad agli ai al all alla alle allo anche che chi ci come con cui d da dagli dai dal dall "
     "dalla dalle degli dei del dell della delle dello di dove e è ed era essere fra gli ha "
     "hanno ho i il in io l la le lei lo loro lui ma mi mia mio ne negli nei nel nell nella "
     "nelle noi non o per perché più quella quello questa questi questo se si sia sono su sua "
     "sue sui sul sull sulla suo ti tra tu un una uno vi voi"},
    {"norwegian",
     "alle at av ble blir da de deg dem den denne der deres det dette din disse du eller en "
     "enn er et etter for fra ha hadde ham han hans har henne hennes hun hva hvis hvor i ikke "
     "jeg kan man med meg men min mot når og også om opp oss over på seg sin skal som så til "
     "under ut var ved vi vil være vært å"},
    {"portuguese",
     "a à ao aos as às com como da das de dela dele deles do dos e é ela elas ele eles em "
     "entre era essa esse esta está este eu foi foram há isso isto já lhe mais mas me meu "
     "minha na não nas nem no nos nós num numa o os ou para pela pelas pelo pelos por qual "
     "quando que quem são se sem ser seu seus sua suas também te tem tu um uma você"},
    {"russian",
     "а без бы был была были было быть в вам вас во вот все всё вы где да для до его ее её ей "
     "ему если есть же за и из или им их к как ко когда кто ли меня мне мы на над нам нас не "
     "него нет ни них но ну о об он она они оно от по под при с себя со та так там те тебе "
     "тебя тем то того тот ты у уже чем что чтобы эта эти это этот я"},
    {"spanish",
     "a al como con cual cuando de del desde donde e el él ella ellas ellos en entre era es "
     "esa ese eso esta está están estas este esto estos fue ha han hasta hay la las le les lo "
     "los más me mi mis muy ni no nos o os para pero por porque que qué quien se sea ser si "
     "sin sobre son su sus también te ti tu tú tus u un una unas uno unos y ya yo"},
    {"swedish",
     "alla att av blev blir de dem den denna deras dessa det detta dig din du där då efter "
     "eller en ett från för ha hade han hans har henne hennes hon honom hur i inte jag kan man "
     "med men mig min mot ni när och också om oss på sig sin ska som så till under upp ut vad "
     "var vara varit vi vid vilken än är över"},
    {"turkish",
     "ama ben bir biz bu bunu çok çünkü da daha de diye en gibi hem her için ile ise kadar ki "
     "kim mı mi mu mü nasıl ne o olan olarak onlar onu onun sen siz şu ve veya ya"},
});

}  // namespace

std::string_view GetStopWords(std::string_view language) {
  const auto* const list = std::ranges::find(kStopWordLists, language, &StopWordList::language);
  return list == kStopWordLists.end() ? std::string_view() : list->words;
}

}  // namespace nearwell
