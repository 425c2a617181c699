import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.opensearch.Version;
import org.opensearch.common.logging.LogConfigurator;
import org.opensearch.common.settings.Settings;
import org.opensearch.env.Environment;
import org.opensearch.node.InternalSettingsPreparer;
import org.opensearch.node.Node;
import org.opensearch.plugins.PluginInfo;
import org.opensearch.transport.Netty4ModulePlugin;

/** Runs OpenSearch from its Maven jars, which lack the distribution's launcher and modules directory. */
public class OpenSearchNode extends Node {
  OpenSearchNode(Environment environment, PluginInfo plugin) {
    super(environment, List.of(plugin), true);
  }

  /** The argument is the home directory, which holds config/opensearch.yml. */
  public static void main(String[] arguments) throws Exception {
    Settings settings = Settings.builder().put("path.home", arguments[0]).build();
    Environment environment =
        InternalSettingsPreparer.prepareEnvironment(
            settings, Map.of(), Path.of(arguments[0], "config"), () -> "test");
    LogConfigurator.configureWithoutConfig(environment.settings());
    String pluginClass = Netty4ModulePlugin.class.getName();
    var plugin = new PluginInfo("netty4", "HTTP", "1", Version.CURRENT, "21", pluginClass, List.of(), false);
    new OpenSearchNode(environment, plugin).start();
    Thread.currentThread().join();
  }
}
